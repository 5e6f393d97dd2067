package dev.relay.failure;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Sleeping and polling. */
public final class Waits {
    private static final Duration POLL = Duration.ofMillis(50);

    private Waits() {}

    public static void sleep(Duration pause) {
        try {
            TimeUnit.NANOSECONDS.sleep(pause.toNanos());
        } catch (InterruptedException interrupted) {
            throw Failure.unavailable("interrupted while waiting");
        }
    }

    /** Returns whether the condition came true in time. */
    public static boolean until(Duration timeout, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > timeout.toNanos()) {
                return false;
            }
            sleep(POLL);
        }
        return true;
    }
}
