package dev.relay.cli;

import static java.util.stream.Collectors.groupingBy;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Threads;
import dev.relay.monitoring.Placement;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sink.Destination;
import dev.relay.sink.RestoreWatch;
import dev.relay.source.Source;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SetupLock;
import dev.relay.staging.StagingDatabase;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "setup",
        description = "Checks prerequisites, then makes the publications, queues and subscriptions. Safe to repeat.",
        footer = "%nExample: relay setup -c relay.yaml")
final class SetupCommand extends ConfiguredCommand {
    enum Side {
        PRIMARY,
        STAGING
    }

    @Option(
            names = "--print",
            paramLabel = "primary|staging",
            description = "Write that server's SQL for a DBA, and change nothing.")
    @Nullable
    Side print;

    @Option(names = "--pipeline", paramLabel = "NAME", description = "Only this pipeline. Repeatable.")
    List<String> names = new ArrayList<>();

    @Option(names = "--move", description = "Also set up a pipeline that is still set up in another staging.")
    boolean move;

    private volatile boolean allDone = true;

    @Override
    boolean run(Config config, Stagings stagings) {
        List<Pipeline> pipelines = chosen(config, names);
        Placement placement = config.stagings().size() > 1 ? stagings.placement() : new Placement(List.of());
        Consumer<Pipeline> checkMove =
                pipeline -> checkMove(config, pipeline, new MoveCheck(placement, stagings.of(pipeline)));
        if (print != null) {
            print(new SetupScript(stagings, print == Side.PRIMARY, checkMove).of(pipelines));
            return true;
        }
        Threads.map(
                pipelines.stream().collect(groupingBy(Pipeline::staging)).values(),
                neighbours -> attempt(
                        () -> {
                            PostgresUrl url = neighbours.get(0).staging();
                            if (!url.equals(config.staging()) && StagingDatabase.createIfMissing(url)) {
                                print("created the staging database " + url + ".");
                            }
                            setUp(neighbours, stagings.at(url), checkMove);
                        },
                        UnaryOperator.identity()));
        return allDone;
    }

    /** Sets up the pipelines of one staging. */
    private void setUp(List<Pipeline> pipelines, Servers servers, Consumer<Pipeline> checkMove) {
        try (SetupLock alone = new SetupLock(servers.staging())) {
            // A subscription takes a second to start, so all are made before any is waited for.
            Map<Pipeline, Runnable> begun = new LinkedHashMap<>();
            pipelines.forEach(pipeline -> attempt(pipeline, () -> {
                checkMove.accept(pipeline);
                begun.put(pipeline, begin(pipeline, servers));
            }));
            begun.forEach(this::attempt);
        }
    }

    /** Files with one staging each may share out a table between pipelines of one name, so they only get a warning. */
    private void checkMove(Config config, Pipeline pipeline, MoveCheck check) {
        check.otherStaging(pipeline).ifPresent(other -> {
            String danger =
                    "it is already set up in " + other + ", and this file does not deliver the events that wait there.";
            if (config.hasOwnStagings() && !move) {
                throw Failure.needsPerson(danger + " To move it without a gap, run relay setup --move, and follow"
                        + " \"Several staging servers\" in docs/scaling.md. Or give it its former staging again.");
            }
            say(pipeline.name() + ": warning: " + danger
                    + " If this is a move, deliver them with the former file first,"
                    + " and then run relay teardown with that file.");
        });
    }

    private void attempt(Pipeline pipeline, Runnable step) {
        attempt(step, failure -> failure.about(pipeline.name()));
    }

    private boolean attempt(Runnable step, UnaryOperator<Failure> described) {
        try {
            step.run();
            return true;
        } catch (Failure failure) {
            say("relay: " + described.apply(failure).text());
            allDone = false;
            return false;
        }
    }

    /** A sink that was restored while no worker ran gets its snapshot from this setup. Any failure is reported later. */
    private static void noteRestoredSinks(Pipeline pipeline, Servers servers) {
        Optional<Origin> mirror = BestEffort.find(() -> new Registry(servers.staging()).find(pipeline.name()))
                .filter(registered -> !registered.isLog())
                .map(Registration::origin);
        for (SinkConfig sink : pipeline.sinks()) {
            mirror.ifPresent(origin -> BestEffort.run(() -> RestoreWatch.inspect(sink, origin, servers.staging())));
        }
    }

    /** Returns the rest of the pipeline's setup. */
    private Runnable begin(Pipeline pipeline, Servers servers) {
        Findings findings = new Findings();
        String name = pipeline.name();
        List<TableSchema> tables = new ArrayList<>();
        Source.SinkCheck sinkCheck = (surveyed, schemas, found) -> {
            tables.addAll(schemas);
            servers.doctor(pipeline).check(surveyed, schemas, found);
        };
        noteRestoredSinks(pipeline, servers);
        Runnable awaitCapture = servers.source(pipeline, sinkCheck).setUp(findings, report(name));
        // Capture must not wait for a sink: the queue is there to outlast its outages.
        Findings sinks = new Findings();
        servers.doctor(pipeline).checkSinks(sinks);
        EventStream stream = new Registry(servers.staging()).reread(name).stream(pipeline, servers.staging());
        for (SinkConfig sink : pipeline.sinks()) {
            sinks.check(() -> Destination.of(sink, stream, servers.staging()).claim(tables));
        }
        return () -> {
            awaitCapture.run();
            Stream.concat(findings.warnings().stream(), sinks.problems().stream())
                    .forEach(warning -> say(name + ": warning: " + warning));
        };
    }
}
