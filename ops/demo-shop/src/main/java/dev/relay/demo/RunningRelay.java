package dev.relay.demo;

import dev.relay.sandbox.RelayProcess;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The demo's {@code relay run}. If it ends, it is started again, late enough for the shop to get ahead of it. */
final class RunningRelay {
    private static final Duration DOWNTIME = Duration.ofSeconds(10);

    private final Site site;
    private RelayProcess process;
    private int shownLog;
    private @Nullable Instant restart;

    RunningRelay(Site site) {
        this.site = site;
        this.process = start(site);
    }

    private static RelayProcess start(Site site) {
        System.out.println("\n$ relay run --http " + site.http());
        return RelayProcess.start("run", "--http", site.http(), "-c", site.configuration());
    }

    RelayProcess process() {
        return process;
    }

    /** Shows what Relay has logged since the last call, and starts it again when that is due. */
    void supervise() {
        String log = process.log();
        int wholeLines = log.lastIndexOf('\n') + 1;
        log.substring(shownLog, wholeLines).lines().forEach(line -> System.out.println("relay log  " + line));
        shownLog = wholeLines;
        if (process.isAlive()) {
            return;
        }
        if (restart == null) {
            restart = Instant.now().plus(DOWNTIME);
            System.out.printf(
                    "Relay has ended with code %d. The shop goes on writing. In %d s Relay starts again and catches up.%n",
                    process.awaitExit(), DOWNTIME.toSeconds());
        } else if (Instant.now().isAfter(restart)) {
            process = start(site);
            shownLog = 0;
            restart = null;
        }
    }
}
