package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Retrier;
import dev.relay.failure.Stage;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Intake;
import dev.relay.staging.Presence;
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
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(3);

    /** A capture that was stuck works again once its position moves, or it has had nothing to commit for so long. */
    private static final Duration PROBATION = Duration.ofSeconds(3);

    private record Tenure(Intake intake, Feed feed) {}

    private final Pipeline pipeline;
    private final Database staging;
    private final Presence presence;
    private final Upstream upstream;
    private final Interval review = new Interval(Duration.ofSeconds(1));
    private final CountDownLatch stopping = new CountDownLatch(1);
    private final Thread thread;

    private volatile @Nullable Tenure tenure;
    private Optional<String> failedAt = Optional.empty();

    /** It has failed twice at one position. */
    private boolean stuck;

    Capturer(
            Pipeline pipeline,
            Database staging,
            Presence presence,
            Upstream upstream,
            Consumer<Optional<Failure>> observer) {
        this.pipeline = pipeline;
        this.staging = staging;
        this.presence = presence;
        this.upstream = upstream;
        Retrier retrier = new Retrier(pipeline.name() + " (capture)", () -> stopping.getCount() == 0, observer);
        this.thread = Threads.named(pipeline.name() + "-capture").newThread(() -> {
            while (stopping.getCount() > 0) {
                retrier.get(() -> Stage.SOURCE.get(this::advance));
            }
            endTenure();
        });
    }

    Capturer started() {
        thread.start();
        return this;
    }

    boolean isCapturing() {
        return tenure != null;
    }

    /** A feed that fails at each commit has steps that succeed in between, and those must not clear its problem. */
    private boolean advance() {
        Interval probation = new Interval(PROBATION);
        probation.restart();
        do {
            step();
            Tenure current = tenure;
            boolean busy = current != null && current.intake().hasUncommitted();
            stuck = stuck && (busy || !probation.due()) && failedAt.equals(Intake.position(staging, pipeline.name()));
        } while (stuck && stopping.getCount() > 0);
        return true;
    }

    private boolean step() {
        try {
            Tenure current = tenure;
            if (stopping.getCount() == 0
                    || (current != null && review.due() && !current.intake().isCurrent())) {
                endTenure();
            } else if (current != null) {
                current.feed().step();
            } else if (beginTenure()) {
                // A run of failures has not ended until the feed works.
                return step();
            } else {
                return stopping.await(STANDBY_PAUSE.toMillis(), TimeUnit.MILLISECONDS);
            }
            return true;
        } catch (InterruptedException interrupted) {
            return false;
        } catch (RuntimeException failed) {
            Optional<String> position =
                    Optional.ofNullable(tenure).map(ending -> ending.intake().position());
            stuck = position.isPresent() && position.equals(failedAt);
            failedAt = position;
            endTenure();
            throw failed;
        }
    }

    private boolean beginTenure() {
        // The workers say so if the pipeline is not set up, or not as in this file.
        Optional<Registration> registered = new Registry(staging).findAgreeing(pipeline);
        if (registered.isEmpty() || Intake.isTaken(staging, pipeline.name())) {
            return false;
        }
        String halted =
                new MirrorInspector(staging, upstream).state(registered.get()).halted();
        if (halted != null) {
            throw Failure.needsPerson(halted);
        }
        // The inspection may have followed a failover.
        Optional<Intake> intake = new Registry(staging)
                .findAgreeing(pipeline)
                .flatMap(current -> Intake.take(staging, presence, current));
        try {
            intake.ifPresent(taken -> tenure = new Tenure(taken, upstream.open(taken)));
        } catch (RuntimeException failed) {
            intake.ifPresent(Intake::close);
            throw failed;
        }
        return intake.isPresent();
    }

    private void endTenure() {
        Tenure ending = tenure;
        tenure = null;
        if (ending != null) {
            ending.feed().close();
            ending.intake().close();
        }
    }

    /** A feed that is blocked is left to end with the process. */
    @Override
    public void close() {
        stopping.countDown();
        Waits.until(STOP_PATIENCE, () -> !thread.isAlive());
    }
}
