package dev.relay.staging;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Gives the space of drained queues back while a capture may be failing for want of it. Autovacuum would not: it waits
 * for many dead rows, needs free space itself, and keeps the files at their size. Thread-safe.
 */
public final class SpaceReclaimer {
    private static final Duration PERIOD = Duration.ofSeconds(2);

    /** A subscription's errors are counted, but their cause is only in the server's log. */
    private static final String APPLY_ERRORS = """
            select coalesce(sum(apply_error_count), 0) from pg_stat_subscription_stats join relay.pipelines on capture = subname
            """;

    private final Database staging;
    private final AtomicBoolean diskWasFull = new AtomicBoolean();
    private String applyErrors = "0";
    private volatile boolean stopped;

    public SpaceReclaimer(Database staging) {
        this.staging = staging;
    }

    /** Takes each of this process's failures, to notice those that a full disk causes. */
    public void note(Failure failure) {
        diskWasFull.compareAndSet(false, failure.isDiskFull());
    }

    /** The workers report whatever is wrong with staging. */
    public SpaceReclaimer started() {
        Threads.start("reclaimer", () -> {
            for (Waits.sleep(PERIOD); !stopped; Waits.sleep(PERIOD)) {
                BestEffort.run(this::look);
            }
        });
        return this;
    }

    public void stop() {
        stopped = true;
    }

    private void look() {
        String before = applyErrors;
        applyErrors = staging.value(APPLY_ERRORS);
        if (diskWasFull.getAndSet(false) || !applyErrors.equals(before)) {
            // One pipeline's queue may have taken the space that another's needs.
            new Registry(staging).all().forEach(pipeline -> BestEffort.run(() -> shrink(pipeline.name())));
        }
    }

    private void shrink(String pipeline) {
        String shrink = "select relay.shrink_queue(" + Sql.literal(pipeline) + ")";
        if (staging.value(shrink).equals("f")) {
            staging.execute(shrink);
        }
        staging.execute("select relay.fill_reserve()");
    }
}
