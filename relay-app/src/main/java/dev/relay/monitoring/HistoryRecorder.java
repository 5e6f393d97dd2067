package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Incidents;
import dev.relay.staging.Samples;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Keeps a pipeline's {@link History} while nobody is looking. Each process has one, and one of those does the work. */
public final class HistoryRecorder {
    /** The status page assumes this period. */
    private static final Duration PERIOD = Duration.ofSeconds(5);

    /** A status that is slow, as with millions of dead letters, is followed by a pause this many times as long. */
    private static final int REST = 20;

    private static final Duration LONGEST_REST = Duration.ofSeconds(30);

    private record Outage(String problem, long since) {}

    private final String pipeline;
    private final Database staging;
    private final StatusReader status;
    private final Samples samples;

    /** Workers report their own failures. Only the rest need a status, which asks the source and so is read rarely. */
    private final Interval routineReview = new Interval(Duration.ofSeconds(30));

    private @Nullable Thread review;
    private volatile long restsUntil = System.nanoTime();
    private @Nullable Outage outage;
    private volatile boolean stopped;

    public HistoryRecorder(Pipeline pipeline, Database staging, StatusReader status, Heartbeat heartbeat) {
        this.pipeline = pipeline.name();
        this.staging = staging;
        this.status = status;
        this.samples = new Samples(staging, heartbeat, pipeline);
    }

    /** Returns what stops it. */
    public Runnable start() {
        routineReview.restart();
        Threads.start("history", this::run);
        return () -> {
            stopped = true;
            samples.resign();
        };
    }

    private void run() {
        long watched = System.nanoTime();
        // The workers start first.
        for (Waits.sleep(Duration.ofSeconds(1)); !stopped; Waits.sleep(PERIOD)) {
            long start = System.nanoTime();
            // After a freeze or an outage, the charts must not draw a line across the time that nobody saw.
            if (start - watched > 2 * PERIOD.toNanos()) {
                samples.resign();
            }
            try {
                record();
                watched = start;
                outage = null;
            } catch (Failure failure) {
                if (outage == null && failure.kind() == Failure.Kind.UNAVAILABLE) {
                    outage = new Outage(failure.text(), start);
                }
            }
        }
        samples.resign();
    }

    private void record() {
        if (!samples.take()) {
            return;
        }
        // An outage of staging can be stored only once it is over.
        if (outage != null) {
            new Incidents(staging, pipeline)
                    .open(
                            new Incidents.Problem(Stage.STAGING, outage.problem()),
                            Duration.ofNanos(System.nanoTime() - outage.since()));
        }
        boolean free = (review == null || !review.isAlive()) && System.nanoTime() - restsUntil >= 0;
        if (free && (routineReview.due() || isTroubled())) {
            // A source that does not answer must not hold up the samples.
            review = Threads.start("review", this::review);
        }
    }

    private boolean isTroubled() {
        return staging.exists("""
                select from relay.incidents where pipeline = ? and ended_at is null
                union all select from relay.dead_letters where pipeline = ?
                """, pipeline, pipeline);
    }

    private void review() {
        long start = System.nanoTime();
        BestEffort.run(() -> status.updateIncidents(pipeline));
        long end = System.nanoTime();
        restsUntil = end + Math.min(REST * (end - start), LONGEST_REST.toNanos());
    }
}
