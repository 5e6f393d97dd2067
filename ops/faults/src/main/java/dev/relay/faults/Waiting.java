package dev.relay.faults;

import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.awaitility.Awaitility;

/** The run's ways of passing time. */
public final class Waiting {
    /** Longer than any timeout or back-off of Relay's and Kafka's, so running out of it means that something is stuck. */
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final Duration LONG = Duration.ofSeconds(30);

    private Waiting() {}

    public static void pause(Duration time) {
        Unchecked.run(() -> Thread.sleep(time.toMillis()));
    }

    /** Says what it is waiting for once that takes long, so that a run that is cut short still shows where it stood. */
    public static void until(String what, Callable<Boolean> condition) {
        AtomicBoolean said = new AtomicBoolean();
        Awaitility.await(what)
                .conditionEvaluationListener(poll -> {
                    if (poll.getElapsedTimeInMS() > LONG.toMillis() && !said.getAndSet(true)) {
                        System.err.println("still waiting until " + what);
                    }
                })
                .atMost(PATIENCE)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(200))
                .until(condition);
    }

    public static CompletableFuture<Void> inBackground(Runnable work) {
        return CompletableFuture.runAsync(work, task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            thread.start();
        });
    }
}
