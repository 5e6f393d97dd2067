package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Retrier;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A thread that runs a mirror's capture whenever no other process does, until it is stopped. */
final class Capturer implements AutoCloseable {
    private static final Duration STANDBY_PAUSE = Duration.ofMillis(500);
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(3);

    /** A capture that was stuck counts as working once its position moves, or it has had nothing to commit for this long. */
    private static final Duration PROBATION = Duration.ofSeconds(3);

    private record CaptureSession(CaptureWriter captureWriter, ChangeReader reader) {}

    private final Pipeline pipeline;
    private final Database staging;
    private final Heartbeat heartbeat;
    private final Mirror mirror;
    private final Interval review = new Interval(Duration.ofSeconds(1));
    private final CountDownLatch stopping = new CountDownLatch(1);
    private final Thread thread;

    private volatile @Nullable CaptureSession session;
    private Optional<String> failedAt = Optional.empty();

    /** It has failed twice at one position. */
    private boolean stuck;

    Capturer(
            Pipeline pipeline,
            Database staging,
            Heartbeat heartbeat,
            Mirror mirror,
            Consumer<Optional<Failure>> observer) {
        this.pipeline = pipeline;
        this.staging = staging;
        this.heartbeat = heartbeat;
        this.mirror = mirror;
        Retrier retrier = new Retrier(pipeline.name() + " (capture)", () -> stopping.getCount() == 0, observer);
        this.thread = Threads.named(pipeline.name() + "-capture").newThread(() -> {
            while (stopping.getCount() > 0) {
                retrier.get(() -> Stage.SOURCE.get(this::advance));
            }
            endSession();
        });
    }

    Capturer started() {
        thread.start();
        return this;
    }

    boolean isCapturing() {
        return session != null;
    }

    /** Steps until capture is known to work. If each commit fails, the steps in between still succeed, and must not clear the problem. */
    private boolean advance() {
        Interval probation = new Interval(PROBATION);
        probation.restart();
        do {
            step();
            CaptureSession current = session;
            boolean busy = current != null && current.captureWriter().hasUncommitted();
            stuck = stuck
                    && (busy || !probation.due())
                    && failedAt.equals(CaptureWriter.position(staging, pipeline.name()));
        } while (stuck && stopping.getCount() > 0);
        return true;
    }

    private boolean step() {
        try {
            CaptureSession current = session;
            if (stopping.getCount() == 0
                    || (current != null
                            && review.due()
                            && !current.captureWriter().isCurrent())) {
                endSession();
            } else if (current != null) {
                current.reader().step();
            } else if (beginSession()) {
                // A run of failures has not ended until the reader works.
                return step();
            } else {
                return stopping.await(STANDBY_PAUSE.toMillis(), TimeUnit.MILLISECONDS);
            }
            return true;
        } catch (InterruptedException interrupted) {
            return false;
        } catch (RuntimeException failed) {
            Optional<String> position = Optional.ofNullable(session)
                    .map(ending -> ending.captureWriter().position());
            stuck = position.isPresent() && position.equals(failedAt);
            failedAt = position;
            endSession();
            throw failed;
        }
    }

    private boolean beginSession() {
        // The workers say so if the pipeline is not set up, or not as in this file.
        Optional<Registration> registered = new Registry(staging).findAgreeing(pipeline);
        if (registered.isEmpty() || CaptureWriter.isTaken(staging, pipeline.name())) {
            return false;
        }
        String halted = mirror.state(registered.get()).halted();
        if (halted != null) {
            throw Failure.needsPerson(halted);
        }
        // The inspection may have followed a failover.
        Optional<CaptureWriter> captureWriter = new Registry(staging)
                .findAgreeing(pipeline)
                .flatMap(current -> CaptureWriter.take(staging, heartbeat, current));
        try {
            captureWriter.ifPresent(taken -> session = new CaptureSession(taken, mirror.open(taken)));
        } catch (RuntimeException failed) {
            captureWriter.ifPresent(CaptureWriter::close);
            throw failed;
        }
        return captureWriter.isPresent();
    }

    private void endSession() {
        CaptureSession ending = session;
        session = null;
        if (ending != null) {
            ending.reader().close();
            ending.captureWriter().close();
        }
    }

    /** A reader that is blocked is left to end with the process. */
    @Override
    public void close() {
        stopping.countDown();
        Waits.until(STOP_TIMEOUT, () -> !thread.isAlive());
    }
}
