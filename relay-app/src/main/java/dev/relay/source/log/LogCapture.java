package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.enrich.Enricher;
import dev.relay.event.PendingEvent;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.source.CaptureState;
import dev.relay.source.Report;
import dev.relay.source.SetupPlan;
import dev.relay.source.Source;
import dev.relay.source.Teardown;
import dev.relay.source.slot.Primary;
import dev.relay.source.slot.SlotTeardown;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@code log} source: a native subscription stages the table's INSERTs. */
public final class LogCapture extends Source {
    private final Database primary;
    private final SchemaFollower follower;
    private final LogInspector inspector;

    public LogCapture(Pipeline pipeline, Database primary, Database staging, SinkCheck sinkCheck) {
        super(pipeline, new Primary(pipeline, primary, staging), staging, sinkCheck);
        this.primary = primary;
        this.follower = new SchemaFollower(pipeline, primary, staging.untimed());
        this.inspector = new LogInspector(pipeline, primary, staging);
    }

    /** The primary is looked for among some addresses, then in the subscription. */
    public static void tearDown(Teardown teardown, List<PostgresUrl> candidates) {
        Subscription subscription = new Subscription(teardown.registration().capture());
        Optional<PostgresUrl> stored = BestEffort.find(() -> subscription.storedUrl(teardown.staging()));
        new SlotTeardown(teardown)
                .run(
                        Stream.concat(candidates.stream(), stored.stream()).toList(),
                        () -> subscription.drop(teardown.staging()));
    }

    @Override
    protected boolean checkWithoutStaging(Findings findings) {
        return new LogChecks(pipeline, primary, staging, findings).checkPrimary();
    }

    @Override
    protected SetupPlan plan(
            Server stagingServer, @Nullable Registration registered, boolean rebuilding, Findings findings) {
        SetupState state = new LogChecks(pipeline, primary, staging, findings).read(stagingServer, registered);
        findings.attempt(state::queueFormat).ifPresent(format -> {
            findings.check(() -> Enricher.checkLog(primary, pipeline, format.schema(), findings));
            sinkCheck.check(format, List.of(), findings);
        });
        return new LogSetup(pipeline, primary, staging, state);
    }

    /** Setup enables a subscription that is disabled, so only a gap or another primary stops it. */
    @Override
    protected void requireRunnable(Registration registered) {
        registered.requireSamePrimary(primary);
        inspector.requireNoGap(registered);
    }

    @Override
    public String scriptPassword() {
        return pipeline.log().subscriptionUrl().parameters().getOrDefault("password", "");
    }

    @Override
    public CaptureState state(Registration registration) {
        return inspector.state(registration);
    }

    @Override
    public boolean needsProcess() {
        return false;
    }

    @Override
    public Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer) {
        Runnable stopWatch = new CaptureWatch(pipeline, primary, staging, follower).start(heartbeat);
        Supervisor supervisor = new Supervisor(pipeline.name(), primary, staging, heartbeat);
        supervisor.start();
        return () -> {
            stopWatch.run();
            supervisor.stop();
        };
    }

    @Override
    public void beforeSending(Registration registration) {
        follower.beforeSending(registration);
    }

    @Override
    public void prepare(Registration registration, List<PendingEvent> events) {
        follower.rejectUnknownSpellings(registration, events);
    }

    @Override
    public Optional<Enricher> enricher(Registration registration) {
        return Enricher.ofLog(
                primary,
                pipeline,
                registration.sourceOid(),
                registration.logFormat(pipeline).schema());
    }

    @Override
    public long backfill(BackfillRequest request, Report report) {
        if (!request.tables().isEmpty()) {
            throw Failure.usage("--table is for mirrors, and " + pipeline.name() + " reads one log. Leave it out.");
        }
        return new Backfill(pipeline, primary, staging, request).run(report);
    }
}
