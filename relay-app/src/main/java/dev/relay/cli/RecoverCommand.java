package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.staging.SetupLock;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "recover",
        description =
                "Acknowledges a reported gap, and rebuilds capture. For a mirror, has relay run correct the rows that differ; for a log, prints the backfill that covers the gap.",
        footer = "%nExample: relay recover ad-events")
final class RecoverCommand extends ConfiguredCommand {
    @Parameters(paramLabel = "PIPELINE")
    String name;

    @Option(names = "--force", description = "Rebuild although no gap is reported, for one that only you know of.")
    boolean force;

    @Override
    boolean run(Config config, Stagings stagings) {
        Pipeline pipeline = config.pipeline(name);
        Servers servers = stagings.of(pipeline);
        try (SetupLock alone = new SetupLock(servers.staging())) {
            print(name
                    + (servers.source(pipeline).recover(force, report(name))
                            ? ": capture is rebuilt, and the gap is cleared."
                            : ": no gap is reported, so nothing was changed. To rebuild all the same, add --force."));
            return true;
        }
    }
}
