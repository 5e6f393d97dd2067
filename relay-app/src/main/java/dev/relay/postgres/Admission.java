package dev.relay.postgres;

import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Limits how many threads use a pool's connections at once, in order of arrival. Work that has recently been slow never
 * gets the last connection, so that one pipeline's slow enrichment does not hold up the others. Thread-safe.
 */
final class Admission {
    private static final Duration SLOW = Duration.ofSeconds(1);

    /** Slow work stays marked until it has been quick this many times, since one caller may run slow and quick queries. */
    private static final int QUICK_RUNS = 8;

    /** A thread that asks for a second connection waits only this long. If all holders did so, they would deadlock. */
    private static final Duration NESTED_TIMEOUT = Duration.ofSeconds(5);

    private final Semaphore all;
    private final Semaphore forSlowWork;
    private final Map<Object, Integer> slowKinds = new ConcurrentHashMap<>();
    private final ThreadLocal<Boolean> holding = ThreadLocal.withInitial(() -> false);

    Admission(int connections) {
        this.all = new Semaphore(connections, true);
        this.forSlowWork = new Semaphore(Math.max(1, connections - 1), true);
    }

    /** Waits for a permit. Work of one {@code kind} is expected to take about as long as it did before. */
    Permit enter(Object kind, String server) {
        boolean nested = holding.get();
        boolean slow = !nested && !slowKinds.isEmpty() && slowKinds.containsKey(kind);
        try {
            if (nested) {
                if (!all.tryAcquire() && !all.tryAcquire(NESTED_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS)) {
                    throw Failure.contention(server + " has no connection free for Relay. Raise max_connections.");
                }
            } else if (slow) {
                acquireBoth();
            } else if (all.hasQueuedThreads() || !all.tryAcquire()) {
                all.acquire();
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw Failure.unavailable("interrupted while waiting for a connection to " + server);
        }
        holding.set(true);
        return new Permit(this, kind, nested, slow);
    }

    private void acquireBoth() throws InterruptedException {
        forSlowWork.acquire();
        try {
            all.acquire();
        } catch (InterruptedException interrupted) {
            forSlowWork.release();
            throw interrupted;
        }
    }

    /** The right to one connection. The thread that got it closes it. */
    record Permit(Admission admission, Object kind, boolean nested, boolean slow) implements AutoCloseable {

        /** Notes how long the work itself took, without the login. */
        void took(long nanos) {
            if (nanos > SLOW.toNanos()) {
                admission.slowKinds.put(kind, QUICK_RUNS);
            } else if (slow) {
                admission.slowKinds.computeIfPresent(kind, (same, left) -> left > 1 ? left - 1 : null);
            }
        }

        @Override
        public void close() {
            admission.holding.set(nested);
            admission.all.release();
            if (slow) {
                admission.forSlowWork.release();
            }
        }
    }
}
