package dev.relay.delivery;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The heap that a process's batches may take. Only workers that have events share it, so one busy pipeline among many
 * quiet ones has large batches. No worker waits for another. Thread-safe.
 */
public final class BatchBudget {
    private static final long ALL_BYTES = 16 << 20;
    private static final long MOST_BYTES = 4 << 20;
    private static final long LEAST_BYTES = 128 << 10;

    private final AtomicInteger workers;
    private final Set<Share> busy = ConcurrentHashMap.newKeySet();

    /** For so many workers, over all pipelines. */
    public BatchBudget(int workers) {
        this.workers = new AtomicInteger(workers);
    }

    /** For a process that has been given more pipelines or sinks since it started. */
    public void growTo(int count) {
        workers.accumulateAndGet(count, Math::max);
    }

    /** What each worker would have if all were busy. */
    long evenShare() {
        return sharedBy(workers.get());
    }

    private static long sharedBy(int count) {
        return Math.max(LEAST_BYTES, Math.min(MOST_BYTES, ALL_BYTES / Math.max(1, count)));
    }

    Share newShare() {
        return new Share();
    }

    /** One worker's part. */
    final class Share {
        /** The most bytes for the next batch. The worker counts as busy until it rests. */
        long take() {
            busy.add(this);
            return sharedBy(busy.size());
        }

        void rest() {
            busy.remove(this);
        }
    }
}
