package dev.relay.faults;

import dev.relay.faults.schemas.SchemaTorture;
import dev.relay.faults.upgrade.UpgradeTorture;
import dev.relay.sandbox.Cleanup;
import dev.relay.sandbox.RelayProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** What the commands behind {@code ops/torture} have in common. */
public abstract class TortureCommand implements Callable<Integer> {
    @Option(names = "--logs", paramLabel = "DIRECTORY", order = 100, description = "Default: ops/faults/target/logs.")
    protected Path logs = RelayProcess.repository().resolve("ops/faults/target/logs");

    @Option(names = "--help", usageHelp = true, order = 101, description = "Show this help.")
    boolean help;

    @Spec
    protected CommandSpec spec;

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        System.exit(execute(arguments));
    }

    /** Returns the exit code. */
    public static int execute(String... arguments) {
        List<String> given = List.of(arguments);
        TortureCommand command = given.contains("--schemas")
                ? new SchemaTorture()
                : given.contains("--upgrade") ? new UpgradeTorture() : new Torture();
        return new CommandLine(command)
                .setExecutionExceptionHandler((failure, line, parsed) -> Cleanup.report("The torture run", failure))
                .execute(arguments);
    }
}
