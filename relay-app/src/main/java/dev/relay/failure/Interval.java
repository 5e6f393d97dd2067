package dev.relay.failure;

import java.time.Duration;

/** Says when a periodic task is due. It is due at first. Not thread-safe. */
public final class Interval {
    private final long nanos;
    private long next = System.nanoTime();

    public Interval(Duration period) {
        this.nanos = period.toNanos();
    }

    /** True at most once a period. */
    public boolean due() {
        long now = System.nanoTime();
        if (now - next < 0) {
            return false;
        }
        next = now + nanos;
        return true;
    }

    public void expire() {
        next = System.nanoTime();
    }

    /** Makes it due a whole period from now. */
    public void restart() {
        next = System.nanoTime() + nanos;
    }
}
