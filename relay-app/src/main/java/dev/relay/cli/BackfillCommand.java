package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.source.Source;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "backfill",
        description = "Queues the source's existing rows, in primary-key order. Run it again to resume.",
        footer = "%nExample: relay backfill ad-events --where \"created_at >= '2026-05-01'\" --sink refusals")
final class BackfillCommand extends ConfiguredCommand {
    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(
            names = "--where",
            paramLabel = "SQL",
            description = "Only the rows that meet this condition on the source.")
    @Nullable
    String where;

    @Option(names = "--sink", paramLabel = "NAME", description = "Only to this sink.")
    @Nullable
    String sink;

    @Option(
            names = "--table",
            paramLabel = "NAME",
            description = "Only this table or collection of a mirror. Repeatable.")
    List<String> tables = new ArrayList<>();

    @Option(names = "--dry-run", description = "Count the rows, and queue nothing.")
    boolean dryRun;

    @Option(names = "--restart", description = "Begin a log again, in place of resuming an unfinished backfill.")
    boolean restart;

    @Option(
            names = "--max-backlog",
            paramLabel = "N",
            defaultValue = "500000",
            description = "Wait while the queue holds more events. Default: 500000.")
    long maxBacklog;

    @Override
    boolean run(Config config, Stagings stagings) {
        Pipeline pipeline = config.pipeline(name);
        if (sink != null && !pipeline.sinkNames().contains(sink)) {
            throw Failure.usage(name + " has no sink \"" + sink + "\". " + Spelling.hint(sink, pipeline.sinkNames()));
        }
        if (maxBacklog < 0) {
            throw Failure.usage("--max-backlog must be 0 or more.");
        }
        long rows = stagings.of(pipeline)
                .source(pipeline)
                .backfill(new Source.BackfillRequest(where, sink, tables, maxBacklog, dryRun, restart), report(name));
        print(name + ": " + (dryRun ? "would queue " : "queued ") + Quantities.counted(rows, "row") + ".");
        return true;
    }
}
