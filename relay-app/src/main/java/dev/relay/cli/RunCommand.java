package dev.relay.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.delivery.Meter;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.http.Endpoints;
import dev.relay.monitoring.Drain;
import dev.relay.postgres.Database;
import dev.relay.staging.Lease;
import dev.relay.staging.Migrations;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Delivers events until SIGTERM. Start as many processes as you like with one file.",
        footer = "%nExample: relay run --pipeline ad-events --workers 4 --http localhost:8080")
final class RunCommand extends ConfiguredCommand {
    private static final Logger LOG = LoggerFactory.getLogger(RunCommand.class);

    @Option(
            names = "--workers",
            paramLabel = "N",
            defaultValue = "1",
            description = "Workers for each sink of each pipeline, 1 to 64. Default: 1.")
    int workers;

    @Option(names = "--pipeline", paramLabel = "NAME", description = "Only this pipeline. Repeatable.")
    List<String> names = new ArrayList<>();

    @Option(names = "--until-empty", description = "Exit once all that was committed before the start is delivered.")
    boolean untilEmpty;

    @Option(
            names = "--http",
            paramLabel = "HOST:PORT",
            description = "Serve the status page, /status, /metrics, /healthz and /readyz. Off by default.")
    @Nullable
    String http;

    @Override
    boolean run(Config config, Stagings stagings) {
        if (workers < 1 || workers > Lease.LANES) {
            throw Failure.usage("--workers must be from 1 to " + Lease.LANES + ", the number of lanes.");
        }
        List<Pipeline> pipelines = chosen(config, names);
        Endpoints endpoints = http == null ? null : new Endpoints();
        BiConsumer<Config, Stagings> show = (current, connections) -> {
            if (endpoints != null) {
                List<Database> probed = used(current, connections).stream()
                        .map(Servers::stagingForStatus)
                        .toList();
                List<Database> all = current.stagings().stream()
                        .map(url -> connections.at(url).stagingForStatus())
                        .toList();
                endpoints.show(current, probed, all, connections.repeatedStatus());
            }
        };
        show.accept(config, stagings);
        if (endpoints != null) {
            LOG.info("the status page is at {}", endpoints.serve(requireNonNull(http)));
        }
        int sinks =
                pipelines.stream().mapToInt(pipeline -> pipeline.sinks().size()).sum();
        WorkerPool pool = new WorkerPool(workers, sinks, endpoints == null ? pipeline -> Meter.NONE : endpoints::meter);
        LOG.info(
                "running {}, with {} for each sink",
                pipelines.stream().map(Pipeline::name).collect(joining(", ")),
                Quantities.counted(workers, "worker"));
        // The JVM would exit with the signal's number. A stop that was asked for is a success.
        Thread onSignal = new Thread(() -> {
            pool.stop();
            Runtime.getRuntime().halt(untilEmpty ? 1 : 0);
        });
        Runtime.getRuntime().addShutdownHook(onSignal);
        List<String> shortfalls;
        try {
            pipelines.forEach(pipeline -> pool.start(pipeline, stagings));
            requireReadableFormat(used(config, stagings));
            // A pipe cannot be read a second time.
            if (!untilEmpty && Files.isRegularFile(file)) {
                new ConfigWatch(file, names, stagings, pool, show)
                        .watch(endpoints == null ? inForce -> {} : endpoints::showFileInForce);
            }
            while (!untilEmpty) {
                LockSupport.park();
            }
            shortfalls = Drain.all(pipelines.stream()
                    .map(pipeline -> new Drain(
                            pipeline,
                            stagings.of(pipeline).sourceForWorkers(pipeline),
                            stagings.of(pipeline).stagingForWorkers(),
                            () -> pool.stuckOn(pipeline)))
                    .toList());
        } finally {
            pool.stop();
            // After a failure, the hook would report success.
            Runtime.getRuntime().removeShutdownHook(onSignal);
        }
        shortfalls.forEach(shortfall -> say("relay: " + shortfall));
        return shortfalls.isEmpty();
    }

    /** Asked after the start, which must not wait for staging. Workers refuse such a format by themselves. */
    private static void requireReadableFormat(List<Servers> used) {
        List<Optional<String>> objections =
                Threads.map(used, servers -> new Migrations(servers.stagingForWorkers()).objection());
        if (objections.stream().allMatch(Optional::isPresent)) {
            throw Failure.needsPerson(objections.get(0).orElseThrow());
        }
    }

    /** The stagings of this process's pipelines, or the file's own if it has none. */
    private List<Servers> used(Config config, Stagings stagings) {
        List<Pipeline> own = config.pipelines().stream()
                .filter(pipeline -> names.isEmpty() || names.contains(pipeline.name()))
                .toList();
        return own.isEmpty() ? List.of(stagings.at(config.stagings().get(0))) : stagings.of(own);
    }
}
