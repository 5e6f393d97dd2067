package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Retrier;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.ProblemReporter;
import dev.relay.staging.Recording;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A thread that watches a log's capture. It follows schema changes, and notices gaps as they open. */
final class CaptureWatch {
    private static final Duration PERIOD = Duration.ofSeconds(2);

    /** While all is well and nothing happens in staging, the primary is asked less often. */
    private static final Duration QUIET_PERIOD = Duration.ofSeconds(7);

    /** What can be seen of a capture without asking the primary. */
    private record Activity(long revision, long head, StagingSide subscription) {}

    private final Pipeline pipeline;
    private final Database staging;
    private final Registry registry;
    private final LogInspector inspector;
    private final SchemaFollower follower;
    private final Retrier retrier;

    private final ProgressWatch progress;
    private @Nullable Registration witnessed;
    private long witness;
    private long applyErrors;
    private volatile boolean stopped;
    private final Interval quietLook = new Interval(QUIET_PERIOD);
    private @Nullable Activity lastHealthy;

    CaptureWatch(Pipeline pipeline, Database primary, Database staging, SchemaFollower follower) {
        this.pipeline = pipeline;
        this.staging = staging;
        this.registry = new Registry(staging);
        this.inspector = new LogInspector(pipeline, primary, staging);
        this.follower = follower;
        this.progress = new ProgressWatch(primary, staging);
        this.retrier = new Retrier(pipeline.name() + " (capture)", () -> stopped, failure -> {});
    }

    /** Returns what stops it. */
    Runnable start(Heartbeat heartbeat) {
        ProblemReporter reporter = new ProblemReporter(staging, heartbeat, pipeline.name());
        RepeatedErrors errors = new RepeatedErrors(reporter);
        Threads.start(pipeline.name() + "-watch", () -> {
            while (retrier.get(() -> !stopped && look(errors))) {
                Waits.sleep(PERIOD);
            }
            reporter.accept(Optional.empty());
        });
        return () -> stopped = true;
    }

    private boolean look(RepeatedErrors errors) {
        Optional<Registration> registered = registry.findAgreeing(pipeline);
        if (registered.isEmpty() || !new SubscriptionRecord(staging, pipeline.name()).isAvailable()) {
            return true;
        }
        Registration registration = registered.get();
        noticeRestore(registration);
        Activity activity = new Activity(
                registration.revision(),
                registration.queue().head(staging),
                StagingSide.of(staging, registration.queue()));
        if (activity.equals(lastHealthy) && !quietLook.due()) {
            return true;
        }
        lastHealthy = null;
        quietLook.restart();
        new Recording(staging, pipeline.name()).endIfAbandoned();
        follower.check(registration);
        LogInspector.Result inspection = inspector.inspect(registration);
        Slot slot = inspection.slot();
        boolean failing = slot != null && errors.look(registration.capture(), slot, inspection.applyErrors());
        if (slot != null) {
            witness = progress.look(registration, slot);
            follower.settle(registration, slot.active() ? PERIOD : Duration.ZERO);
            if (!slot.active()
                    && inspection.applyErrors() != applyErrors
                    && registry.reread(pipeline.name()).revision() == registration.revision()) {
                follower.followStream(registration);
            }
            applyErrors = inspection.applyErrors();
        }
        if (!inspection.state().problems().isEmpty()) {
            throw Failure.needsPerson(inspection.state().problems().get(0));
        }
        lastHealthy =
                !failing && ColumnHistory.isSettled(registration.columns()) && progress.isSettled() ? activity : null;
        return true;
    }

    /** A restored staging looks consistent. Only a process that remembers a higher counter can tell that it went back in time. */
    private void noticeRestore(Registration registration) {
        if (witnessed != null
                && registration.origin().equals(witnessed.origin())
                && registration.revision() <= witnessed.revision()
                && registration.witness() < witness) {
            registry.recordGap(
                    registration, "staging was restored from a backup, or failed over to a standby that lagged");
        }
        witnessed = registration;
        witness = registration.witness();
    }
}
