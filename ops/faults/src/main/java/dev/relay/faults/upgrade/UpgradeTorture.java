package dev.relay.faults.upgrade;

import dev.relay.faults.Launcher;
import dev.relay.faults.TortureCommand;
import dev.relay.sandbox.RelayProcess;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command behind {@code ops/torture --upgrade}. */
@Command(
        name = "ops/torture --upgrade",
        sortOptions = false,
        description = {
            "Builds the released Relay, has it leave work in staging, and upgrades to this build while it still runs.",
            "Exits 1 if anything was lost, repeated or copied again, or the released process did not stop cleanly."
        })
public final class UpgradeTorture extends TortureCommand {
    @Option(names = "--upgrade", hidden = true)
    boolean upgrade;

    @Option(names = "--postgres", paramLabel = "VERSION", description = "15 or 18. Default: ${DEFAULT-VALUE}.")
    private int postgresVersion = 18;

    @Override
    public Integer call() {
        Launcher released = new Launcher(Release.installation());
        Launcher current = new Launcher(RelayProcess.repository().resolve("relay-app/target/relay"));
        Site site = new Site(postgresVersion);
        Oracle oracle = new Oracle();
        Path log = logs.resolve("upgrade.log");
        try {
            new Scenario(site, released, current, oracle).perform();
        } finally {
            site.saveLog(log);
            System.err.println("The commands and their output are in " + log);
        }
        boolean passed = oracle.failures().isEmpty();
        System.out.println(passed ? "PASSED" : "FAILED: the upgrade lost, repeated or changed something.");
        return passed ? 0 : 1;
    }
}
