package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.failure.Findings;
import dev.relay.failure.Stage;
import dev.relay.source.CaptureState;
import dev.relay.source.Source;
import dev.relay.source.SourceServer;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Finds the changes that have waited too long, at the source or in staging. If they wait only because no process runs,
 * the problem belongs to {@link Stage#WORKERS}. Anything that may delay a change later is a warning.
 */
record DelayCheck(Pipeline pipeline, LiveWorkers live, Function<Stage, Findings> findings) {
    /** Long enough for a restart. */
    private static final Duration STANDSTILL_LIMIT = Duration.ofSeconds(30);

    private static final String START = "No worker is running: start relay run.";

    void inStaging(Duration age, List<String> paused) {
        boolean unattended = live.isEmpty();
        String remedy = paused.isEmpty()
                ? "Mend what the workers report, or start more of them."
                : "For now, " + StatusReader.paused(pipeline.name(), paused);
        if (age.compareTo(limit(unattended)) > 0) {
            findings.apply(unattended ? Stage.WORKERS : Stage.STAGING)
                    .problem("the oldest event has waited " + describe(age) + ". " + (unattended ? START : remedy));
        }
    }

    /** Returns how long the oldest change has waited there, if that is too long. */
    Optional<Duration> atSource(Registration registration, CaptureState capture, Source source) {
        Findings atSource = findings.apply(Stage.SOURCE);
        SourceServer server = source.server();
        boolean unattended = live.isEmpty() && !capture.streaming();
        boolean seen = capture.lag() != null || capture.behind() != null;
        // The capture's own problems already say why nothing arrives.
        if (capture.halted() != null || !seen || (!source.needsProcess() && !capture.streaming())) {
            return Optional.empty();
        }
        if (unattended) {
            atSource.warning("no process is capturing, so changes wait at the source. Start relay run.");
        }
        Duration behind = capture.behind();
        if (behind != null && !capture.streaming() && behind.compareTo(pipeline.maxBacklogAge()) > 0) {
            atSource.problem("capture is " + Quantities.age(behind) + " behind MongoDB, " + overMaximum()
                    + ", and changes are lost if they leave the oplog first. "
                    + (unattended ? "Start relay run." : "Mend what the workers report."));
            return Optional.of(behind);
        }
        Findings verdict = unattended ? findings.apply(Stage.WORKERS) : atSource;
        // Behind a standby that is away nothing moves at all, as with no worker.
        boolean blocked = atSource.attempt(
                        () -> server.obstacle(registration, false).isPresent())
                .orElse(false);
        Optional<Duration> age = verdict.find(() -> server.ageOver(limit(unattended || blocked), registration));
        Optional<String> obstacle = atSource.find(() -> server.obstacle(registration, age.isPresent() && !unattended));
        if (age.isEmpty() || unattended) {
            obstacle.ifPresent(atSource::warning);
        }
        age.ifPresent(waited -> verdict.problem("a change has waited at the source for " + describe(waited)
                + (unattended ? ". " + START : obstacle.map(": "::concat).orElseGet(() -> remedy(source)))));
        return age;
    }

    private String remedy(Source source) {
        if (!source.needsProcess()) {
            return ". If the subscription is not catching up, look in staging's pg_stat_activity for a session that"
                    + " blocks its apply worker, and in its server log for errors.";
        }
        return live.reported().isEmpty()
                ? ". Changes wait during a copy. If there is none and capture is not catching up, look for a session"
                        + " that blocks it on staging, or split the pipeline in two."
                : ". Mend what the workers report.";
    }

    private Duration limit(boolean standsStill) {
        Duration most = pipeline.maxBacklogAge();
        return standsStill && STANDSTILL_LIMIT.compareTo(most) < 0 ? STANDSTILL_LIMIT : most;
    }

    private String describe(Duration age) {
        return Quantities.age(age) + (age.compareTo(pipeline.maxBacklogAge()) > 0 ? ", " + overMaximum() : "");
    }

    private String overMaximum() {
        return "over max_backlog_age (" + Quantities.age(pipeline.maxBacklogAge()) + ")";
    }
}
