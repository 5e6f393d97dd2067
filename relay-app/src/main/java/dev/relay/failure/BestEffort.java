package dev.relay.failure;

import java.util.Optional;
import java.util.function.Supplier;

/** Runs a step whose {@link Failure} does not matter, because it is reported elsewhere or the step is tried again. */
public final class BestEffort {
    private BestEffort() {}

    public static void run(Runnable step) {
        new Findings().check(step);
    }

    public static <T> Optional<T> get(Supplier<T> step) {
        return new Findings().attempt(step);
    }

    public static <T> Optional<T> find(Supplier<Optional<T>> step) {
        return new Findings().find(step);
    }
}
