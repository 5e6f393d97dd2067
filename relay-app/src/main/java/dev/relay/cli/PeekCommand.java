package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.delivery.Preview;
import dev.relay.failure.Failure;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "peek",
        description =
                "Prints the next events as they would be published, a JSON line each. Takes nothing off the queue.",
        footer = "%nExample: relay peek ad-events --limit 3")
final class PeekCommand extends ConfiguredCommand {
    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(
            names = {"-n", "--limit"},
            paramLabel = "N",
            defaultValue = "10",
            description = "How many events. Default: 10.")
    int limit;

    @Override
    boolean run(Config config, Stagings stagings) {
        if (limit < 1) {
            throw Failure.usage("--limit must be 1 or more.");
        }
        Pipeline pipeline = config.pipeline(name);
        Servers servers = stagings.of(pipeline);
        // A worker's sessions are read-only and time out, so that a look cannot harm the primary.
        Preview preview = new Preview(pipeline, servers.sourceForWorkers(pipeline), servers.staging());
        if (preview.show(limit, this::print) == 0) {
            say(name + ": the queue is empty.");
        }
        return true;
    }
}
