package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.event.EventShape;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.sink.StoreWatch;
import dev.relay.source.Source;
import dev.relay.staging.Registry;
import dev.relay.staging.SetupLock;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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

    private boolean allDone = true;

    @Override
    boolean run(Config config, Servers servers) {
        List<Pipeline> pipelines = chosen(config, names);
        if (print != null) {
            print(new SetupScript(servers, print == Side.PRIMARY).of(pipelines));
            return true;
        }
        try (SetupLock alone = new SetupLock(servers.staging())) {
            // A subscription takes a second to start, so all are made before any is waited for.
            Map<Pipeline, Runnable> begun = new LinkedHashMap<>();
            pipelines.forEach(pipeline -> attempt(pipeline, () -> begun.put(pipeline, begin(pipeline, servers))));
            begun.forEach(this::attempt);
        }
        return allDone;
    }

    private void attempt(Pipeline pipeline, Runnable step) {
        try {
            step.run();
        } catch (Failure failure) {
            say("relay: " + failure.about(pipeline.name()).text());
            allDone = false;
        }
    }

    /** A sink that was restored while no worker ran gets its copy from this setup. Any failure is reported later. */
    private static void noteRestoredSinks(Pipeline pipeline, Servers servers) {
        Findings ignored = new Findings();
        ignored.attempt(() -> new Registry(servers.staging()).find(pipeline.name()))
                .flatMap(registered -> registered)
                .filter(registered -> !registered.isLog())
                .ifPresent(registered -> pipeline.sinks()
                        .forEach(sink ->
                                ignored.check(() -> StoreWatch.inspect(sink, registered.origin(), servers.staging()))));
    }

    /** Returns the rest of the pipeline's setup. */
    private Runnable begin(Pipeline pipeline, Servers servers) {
        Findings findings = new Findings();
        String name = pipeline.name();
        List<Layout> tables = new ArrayList<>();
        Source.Fit fit = (surveyed, layouts, found) -> {
            tables.addAll(layouts);
            servers.doctor(pipeline).check(surveyed, layouts, found);
        };
        noteRestoredSinks(pipeline, servers);
        Runnable awaitCapture = servers.source(pipeline, fit).setUp(findings, report(name));
        // Capture must not wait for a sink: the queue is there to outlast its outages.
        Findings sinks = new Findings();
        servers.doctor(pipeline).checkSinks(sinks);
        EventShape shape = new Registry(servers.staging()).reread(name).shape(pipeline, servers.staging());
        pipeline.sinks()
                .forEach(sink ->
                        sinks.check(() -> servers.sinks().of(sink, shape).claim(tables)));
        return () -> {
            awaitCapture.run();
            Stream.concat(findings.warnings().stream(), sinks.problems().stream())
                    .forEach(warning -> say(name + ": warning: " + warning));
        };
    }
}
