package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.failure.Waits;
import dev.relay.monitoring.CombinedStatus;
import dev.relay.monitoring.Rates;
import dev.relay.monitoring.Status;
import dev.relay.monitoring.StatusText;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Option;

@Command(
        name = "status",
        description = "Shows each pipeline's backlog, lag, workers and problems. Exits 1 if there is a problem.",
        footer = "%nExample: relay status --watch")
final class StatusCommand extends ConfiguredCommand {
    private static final Duration PAUSE = Duration.ofSeconds(2);
    private static final String CLEAR_SCREEN = "\033[H\033[2J";

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--watch", description = "Show it again every two seconds, with rates and stages, until Ctrl-C.")
    boolean watch;

    @Override
    boolean run(Config config, Stagings stagings) {
        if (watch) {
            watch(stagings.repeatedStatus());
            return true;
        }
        Status status = stagings.status().read();
        print(json ? StatusText.json(status) : StatusText.table(status));
        return status.healthy();
    }

    /** Returns once nothing reads the output, as after {@code | head}. */
    private void watch(CombinedStatus reader) {
        Rates rates = new Rates();
        while (true) {
            Status status = reader.read();
            rates.add(status, System.nanoTime());
            print(
                    json
                            ? StatusText.json(status)
                            : (Ansi.AUTO.enabled() ? CLEAR_SCREEN : "")
                                    + Instant.now().truncatedTo(ChronoUnit.SECONDS) + "\n\n"
                                    + StatusText.screen(status, rates) + "\n");
            if (spec.commandLine().getOut().checkError() || System.out.checkError()) {
                return;
            }
            Waits.sleep(PAUSE);
        }
    }
}
