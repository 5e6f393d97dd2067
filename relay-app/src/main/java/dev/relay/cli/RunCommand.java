package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.delivery.Meter;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.http.Endpoints;
import dev.relay.monitoring.Drain;
import dev.relay.staging.Lease;
import dev.relay.staging.Migrations;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Delivers events until SIGTERM. Start as many processes as you like with one file.",
        footer = "%nExample: relay run --pipeline ad-events --workers 4 --http localhost:8080")
final class RunCommand extends ConfiguredCommand {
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
        List<Servers> used =
                pipelines.isEmpty() ? List.of(stagings.at(config.stagings().get(0))) : stagings.of(pipelines);
        WorkerPool pool = new WorkerPool(
                pipelines,
                workers,
                stagings,
                http == null ? pipeline -> Meter.NONE : serve(http, config, stagings, used));
        // The JVM would exit with the signal's number. A stop that was asked for is a success.
        Thread onSignal = new Thread(() -> {
            pool.stop();
            Runtime.getRuntime().halt(untilEmpty ? 1 : 0);
        });
        Runtime.getRuntime().addShutdownHook(onSignal);
        pool.start();
        // Asked after the start, which must not wait for staging. Workers refuse such a format by themselves.
        List<Optional<String>> objections =
                Threads.map(used, servers -> new Migrations(servers.stagingForWorkers()).objection());
        if (objections.stream().allMatch(Optional::isPresent)) {
            pool.stop();
            Runtime.getRuntime().removeShutdownHook(onSignal);
            throw Failure.needsPerson(objections.get(0).orElseThrow());
        }
        while (!untilEmpty) {
            LockSupport.park();
        }
        List<String> shortfalls = Drain.all(pipelines.stream()
                .map(pipeline -> new Drain(
                        pipeline,
                        stagings.of(pipeline).sourceForWorkers(pipeline),
                        stagings.of(pipeline).stagingForWorkers(),
                        () -> pool.stuckOn(pipeline)))
                .toList());
        pool.stop();
        Runtime.getRuntime().removeShutdownHook(onSignal);
        shortfalls.forEach(shortfall -> say("relay: " + shortfall));
        return shortfalls.isEmpty();
    }

    private static Function<Pipeline, Meter> serve(
            String address, Config config, Stagings stagings, List<Servers> used) {
        Endpoints endpoints = new Endpoints(
                config, used.stream().map(Servers::stagingForStatus).toList(), stagings.repeatedStatus());
        String page = endpoints.serve(address);
        LoggerFactory.getLogger(RunCommand.class).info("the status page is at {}", page);
        return endpoints::meter;
    }
}
