package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Wakes a process's idle workers when their queue gets a row. NOTIFY would need a trigger, which replication pays for row
 * by row, and frequent polling costs a round trip each time. So one statement waits inside staging, and looks at the
 * sequences of all idle queues. It is only a hint: workers still poll, at least twice a second.
 */
public final class QueueWatch {
    private static final long MILLISECOND = Duration.ofMillis(1).toNanos();

    /** The length of one statement, which thus stays out of the log of slow ones and holds no lock for long. */
    private static final long WATCH = 100 * MILLISECOND;

    private static final long LONGEST_PAUSE = 500 * MILLISECOND;

    /** For this long after a delivery, a worker polls by itself. */
    private static final long BUSY = 50 * MILLISECOND;

    private static final long LONGEST_TICK = 20 * MILLISECOND;

    /** A queue is looked at this many times in the time that it has been still. */
    private static final int TICKS = 500;

    private static final class Watched {
        final QueueTable queue;
        final Set<Thread> waiting = ConcurrentHashMap.newKeySet();
        volatile long askedAt = System.nanoTime();
        volatile long movedAt = askedAt;
        long head = -1;

        Watched(QueueTable queue) {
            this.queue = queue;
        }
    }

    private final Database staging;
    private final Map<QueueTable, Watched> queues = new ConcurrentHashMap<>();
    private volatile boolean stopped;

    public QueueWatch(Database staging) {
        this.staging = staging;
    }

    public QueueWatch started() {
        Threads.start("queue-watch", () -> {
            while (!stopped) {
                watch();
            }
        });
        return this;
    }

    /** Pauses a worker that has found nothing for {@code idle} nanoseconds, until it should look again. */
    public void await(QueueTable queue, long idle) {
        if (idle < BUSY) {
            LockSupport.parkNanos(MILLISECOND);
            return;
        }
        Watched watched = queues.computeIfAbsent(queue, Watched::new);
        watched.waiting.add(Thread.currentThread());
        watched.askedAt = System.nanoTime();
        // A sequence moves before the row commits, so the worker looks again after 1, 2, 4 ms and so on.
        long still = watched.askedAt - watched.movedAt;
        long pause = Math.min(Math.min(idle / 4, still), Math.max(WATCH, still / 20));
        LockSupport.parkNanos(Math.max(MILLISECOND, Math.min(pause, LONGEST_PAUSE)));
        watched.waiting.remove(Thread.currentThread());
    }

    private void watch() {
        long now = System.nanoTime();
        // A queue that no worker waits for may have been dropped, which would fail the statement for all.
        queues.values().removeIf(each -> now - each.askedAt > 2 * LONGEST_PAUSE);
        // One that has just moved is left out for a while, or a busy queue would end every statement at once.
        List<Watched> still = queues.values().stream()
                .filter(each -> now - each.movedAt > BUSY)
                .toList();
        Optional<List<Long>> heads = still.isEmpty() ? Optional.empty() : BestEffort.get(() -> awaitMove(still, now));
        if (heads.isEmpty()) {
            LockSupport.parkNanos(BUSY);
            return;
        }
        for (int index = 0; index < heads.get().size(); index++) {
            Watched watched = still.get(index);
            if (watched.head != heads.get().get(index)) {
                watched.head = heads.get().get(index);
                watched.movedAt = System.nanoTime();
                watched.waiting.forEach(LockSupport::unpark);
            }
        }
    }

    private List<Long> awaitMove(List<Watched> still, long now) {
        long stillFor =
                still.stream().mapToLong(each -> now - each.movedAt).min().orElseThrow();
        long tick = Math.min(LONGEST_TICK, Math.max(stillFor / TICKS, MILLISECOND * (1 + still.size() / 5)));
        return awaitMove(
                still.stream().map(each -> each.queue).toList(),
                still.stream().mapToLong(each -> each.head).toArray(),
                tick / 1e9,
                WATCH / tick);
    }

    /** Returns the queues' heads as soon as they differ from the known ones, or nothing after so many ticks. */
    List<Long> awaitMove(List<QueueTable> still, long[] known, double tickSeconds, long ticks) {
        // A sequence ignores the snapshot. Naming the tick makes PostgreSQL read it anew at each.
        String heads = still.stream()
                .map(queue -> "(" + queue.headSql() + " where tick is not null)")
                .collect(joining(", "));
        return staging.rows("""
                select unnest(heads) from (
                    select heads
                    from (select array[%s] from (select pg_sleep(?)::text from generate_series(1, ?)) ticks (tick) offset 0) seen (heads)
                    where heads <> ? limit 1) moved
                """.formatted(heads), row -> row.getLong(1), tickSeconds, ticks, known);
    }

    public void stop() {
        stopped = true;
    }
}
