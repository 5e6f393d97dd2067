package dev.relay.postgres;

import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Repeats a task on a thread that exists only while there is something to do. Thread-safe. */
final class Ticker {
    private final String name;
    private final Duration period;
    private final BooleanSupplier task;
    private boolean running;
    private boolean woken;

    /** The task returns whether it must run again. */
    Ticker(String name, Duration period, BooleanSupplier task) {
        this.name = name;
        this.period = period;
        this.task = task;
    }

    /** Makes sure that the task runs again, within one period unless a run is still in progress. */
    synchronized void wake() {
        woken = true;
        if (!running) {
            running = true;
            Threads.start(name, this::run);
        }
    }

    private void run() {
        do {
            Waits.sleep(period);
        } while (goesOn(task.getAsBoolean()));
    }

    private synchronized boolean goesOn(boolean wanted) {
        running = wanted || woken;
        woken = false;
        return running;
    }
}
