package dev.relay.delivery;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Retrier;
import dev.relay.failure.Threads;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.LeaseId;
import dev.relay.staging.ProblemReporter;
import dev.relay.staging.QueueWatch;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A thread that delivers a pipeline's events to one sink until it is stopped, whatever fails meanwhile. */
public final class Worker {

    /** Failures that are closer together than this are one outage. */
    private static final Duration OUTAGE_GAP = Duration.ofMinutes(10);

    private final Route route;
    private final LeaseId id;
    private final QueueWatch watch;
    private final Interval outage = new Interval(OUTAGE_GAP);
    private final BatchBudget.Share share;
    private final Retrier retrier;
    private final Thread thread;

    /** Held during a step, so that whoever holds it between steps may end the session. */
    private final ReentrantLock stepping = new ReentrantLock();

    private volatile boolean stopping;
    private @Nullable WorkerSession session;

    /** A session has failed, and its id, with any lanes, is kept for the next. */
    private boolean keepsLanes;

    /** The observer hears of each failure, and of the end of a run of them. */
    public Worker(Route route, Heartbeat heartbeat, QueueWatch watch, Consumer<Optional<Failure>> observer) {
        String pipeline = route.pipeline().name();
        this.route = route;
        this.watch = watch;
        this.id = new LeaseId(route.staging(), heartbeat);
        this.share = route.budget().newShare();
        this.retrier = new Retrier(
                route.pipeline().sinks().size() == 1
                        ? pipeline
                        : pipeline + " (sink " + route.sink().name() + ")",
                () -> stopping,
                new ProblemReporter(route.staging(), heartbeat, pipeline).andThen(observer));
        this.thread = Threads.named(pipeline).newThread(this::work);
    }

    public void start() {
        thread.start();
    }

    private void work() {
        try {
            deliverUntilStopped();
        } finally {
            share.rest();
            // The last step may have outlasted the wait in stop.
            stepping.lock();
            finish();
        }
    }

    private void deliverUntilStopped() {
        long lastDelivery = System.nanoTime();
        while (!stopping) {

            WorkerSession.Step step = retrier.get(this::step);
            long now = System.nanoTime();
            WorkerSession current = session;
            if (step == WorkerSession.Step.IDLE && current != null) {
                share.rest();
                watch.await(current.queue(), now - lastDelivery);
            } else {
                lastDelivery = now;
            }
        }
    }

    private WorkerSession.Step step() {
        stepping.lock();
        try {
            if (stopping) {
                return WorkerSession.Step.OVER;
            }
            WorkerSession current = session;
            if (current == null) {
                current = new WorkerSession(route, id, share);
                session = current;
                current.enlist(keepsLanes);
                keepsLanes = false;
            }
            WorkerSession.Step step = current.step();
            if (step == WorkerSession.Step.OVER) {
                endSession();
            }
            return step;
        } catch (RuntimeException failed) {
            afterFailure();
            throw failed;
        } finally {
            // An interrupt is meant for the step, not for the back-off after it.
            Thread.interrupted();
            stepping.unlock();
        }
    }

    /**
     * Sinks remember each id, Kafka for a week, so an outage must not take a new one for each attempt. The id is given
     * up only so that others can fence this worker: at its first failure, and when it cannot reopen its sinks to do that itself.
     */
    private void afterFailure() {
        WorkerSession failed = session;
        if (failed == null) {
            if (keepsLanes) {
                releaseId();
            }
        } else if (!failed.recover()) {
            session = null;
            keepsLanes = true;
            try {
                failed.close();
            } finally {
                if (outage.due()) {
                    releaseId();
                }
                outage.restart();
            }
        }
    }

    private void releaseId() {
        keepsLanes = false;
        id.release();
    }

    private void endSession() {
        try (WorkerSession ending = session) {
            session = null;
            if (ending != null) {
                ending.leave();
            }
        } finally {
            releaseId();
        }
    }

    /**
     * Lets the batch under way finish, then hands back the lanes. A step that outlasts the grace is interrupted. If it
     * hangs even then, the lease ends, and the next worker fences this one as it would a frozen process.
     */
    public void stop(Duration grace) {
        stopping = true;
        if (!betweenSteps(grace)) {
            thread.interrupt();
            if (!betweenSteps(Duration.ofSeconds(3))) {
                id.release();
                return;
            }
        }
        finish();
    }

    /** The caller has taken the lock, which this gives back. */
    private void finish() {
        try {
            endSession();
        } catch (RuntimeException stagingIsDown) {
            // The lease has ended all the same, and the next worker fences it.
        } finally {
            stepping.unlock();
        }
    }

    private boolean betweenSteps(Duration timeout) {
        try {
            return stepping.tryLock(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException interrupted) {
            return false;
        }
    }
}
