package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.faults.Launcher;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;

/** One round's Relay, used as the manual says: a file, commands, and one {@code relay run}. */
final class Relay implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(4);
    private static final Set<String> NEED_SETUPS_ROLE = Set.of("setup", "recover");
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    record Result(int exitCode, String stdout, String stderr) {
        String output() {
            return (stdout + stderr).strip();
        }

        /** Standard error without warnings and the log, which also name pipelines that have not failed. */
        String error() {
            return stderr.lines()
                    .filter(line -> line.startsWith("relay: ") || line.startsWith("  "))
                    .collect(Collectors.joining("\n"));
        }
    }

    private record Started(List<String> arguments, ChildProcess process) {}

    private final Launcher launcher;
    private final Site site;
    private final Scratch directory = Scratch.create("round");
    private final String address = "127.0.0.1:" + Ports.free();
    private final List<Started> started = new CopyOnWriteArrayList<>();
    private @Nullable ChildProcess workers;

    Relay(Launcher launcher, Site site) {
        this.launcher = launcher;
        this.site = site;
    }

    /** JSON is YAML too, and needs no care with awkward names. */
    void configure(Map<String, Object> pipelines) {
        Map<String, Object> file = Map.of("staging", "${STAGING_URL}", "pipelines", pipelines);
        directory.write("relay.yaml", Json.MAPPER.valueToTree(file).toPrettyString());
    }

    ChildProcess start(List<String> arguments) {
        Map<String, String> environment = new HashMap<>(site.environment(NEED_SETUPS_ROLE.contains(arguments.get(0))));
        environment.put("RELAY_CONFIG", directory.path().resolve("relay.yaml").toString());
        ChildProcess process = launcher.start(environment, arguments);
        started.add(new Started(arguments, process));
        return process;
    }

    Result run(List<String> arguments) {
        Result result = await(start(arguments));
        if (NEED_SETUPS_ROLE.contains(arguments.get(0))) {
            site.grantOnStaging();
        }
        return result;
    }

    static Result await(ChildProcess process) {
        try {
            return new Result(process.awaitExit(PATIENCE), process.stdout(), process.log());
        } catch (IllegalStateException stuck) {
            return new Result(-1, "", "relay: " + stuck.getMessage());
        }
    }

    /** Returns once every pipeline has a worker, or a problem. */
    void startWorkers() {
        ChildProcess process = start(List.of("run", "--http", address));
        workers = process;
        Awaitility.await("relay run starts")
                .atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(500))
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .until(() -> {
                    JsonNode pipelines = status();
                    return pipelines.isArray()
                            && pipelines
                                    .valueStream()
                                    .allMatch(one -> !one.path("workers").isEmpty()
                                            || !one.path("problems").isEmpty());
                });
    }

    void killWorkers() {
        if (workers != null) {
            workers.kill();
        }
    }

    void stopWorkers() {
        if (workers != null && workers.terminate() != 0) {
            throw new IllegalStateException("After SIGTERM, relay run did not exit with 0:\n" + workers.log());
        }
    }

    /** The pipelines of {@code /status}, or a missing node if it does not answer. Throws if the process has ended. */
    JsonNode status() {
        if (workers != null) {
            workers.requireAlive();
        }
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://" + address + "/status"))
                .timeout(PATIENCE)
                .build();
        return Unchecked.get(() -> {
            try {
                return Json.parse(HTTP.send(request, HttpResponse.BodyHandlers.ofString())
                                .body())
                        .path("pipelines");
            } catch (IOException notListening) {
                return Json.MAPPER.missingNode();
            }
        });
    }

    String log() {
        return started.stream()
                .map(one ->
                        "$ relay " + String.join(" ", one.arguments) + "\n" + one.process.stdout() + one.process.log())
                .collect(Collectors.joining("\n"));
    }

    @Override
    public void close() {
        started.forEach(one -> one.process.close());
        directory.close();
    }
}
