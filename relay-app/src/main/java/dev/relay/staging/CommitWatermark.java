package dev.relay.staging;

import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.Collections;
import java.util.Set;

/**
 * Finds the {@code relay_seq} up to which no row can still appear. Readers skip the dead rows below it, so a long
 * transaction that keeps vacuum away does not slow them, and a slow hand-written INSERT is not stranded.
 *
 * <p>{@code nextval} locks the sequence until its transaction ends. So once all who held that lock after the head was
 * read have gone, every number up to that head is committed or never will be.
 */
final class CommitWatermark {
    private static final long LONGEST_WAIT_NANOS = Duration.ofMillis(100).toNanos();

    private final Database staging;
    private final QueueTable queue;
    private final Interval look = new Interval(Duration.ofMillis(50));

    private final boolean keepsCheckpoints;
    private long settled;
    private long movedAt = System.nanoTime();
    private long candidate;
    private Set<String> candidateWriters = Set.of();

    /** With {@code keepsCheckpoints}, each row beyond the watermark costs an update, so reads wait briefly for writers. */
    CommitWatermark(Database staging, QueueTable queue, boolean keepsCheckpoints) {
        this.keepsCheckpoints = keepsCheckpoints;
        this.staging = staging;
        this.queue = queue;
    }

    ReadLimit readLimit() {
        long head = queue.head(staging);
        if (head > settled && (keepsCheckpoints || look.due())) {
            Set<String> writers = writers();
            if (writers.isEmpty()) {
                candidate = head;
            }
            if (Collections.disjoint(writers, candidateWriters)) {
                settled = candidate;
                candidate = head;
                candidateWriters = writers;
                movedAt = System.nanoTime();
            }
        }
        return new ReadLimit(
                keepsCheckpoints && System.nanoTime() - movedAt < LONGEST_WAIT_NANOS ? settled : head, settled);
    }

    private Set<String> writers() {
        return Set.copyOf(staging.rows("""
                select virtualtransaction from pg_locks
                where relation = ?::text::regclass and mode = 'RowExclusiveLock'
                  and database = (select oid from pg_database where datname = current_database())
                """, row -> row.getString(1), queue.sequence()));
    }
}
