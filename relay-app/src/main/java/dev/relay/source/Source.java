package dev.relay.source;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.enrich.Enricher;
import dev.relay.event.PendingEvent;
import dev.relay.event.QueueFormat;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One pipeline's source, and the capture that brings its rows to staging. The final methods are the lifecycle that all
 * types of source share, and each type supplies the rest. Whoever sets up or recovers holds the setup lock.
 */
public abstract class Source {
    /** Checks the rest of a pipeline against the events that the source would give, and for a mirror against its tables. */
    public interface SinkCheck {
        void check(QueueFormat format, List<TableSchema> tables, Findings findings);
    }

    /**
     * What {@code relay backfill} was asked for.
     *
     * @param tables of a mirror; empty for all
     * @param maxBacklog the backfill waits while the queue holds more events than this
     * @param restart a log's backfill does not resume an unfinished one
     */
    public record BackfillRequest(
            @Nullable String where,
            @Nullable String sink,
            List<String> tables,
            long maxBacklog,
            boolean dryRun,
            boolean restart) {
        /** The sinks that are not to get the rows. */
        public List<String> passedOver(Pipeline pipeline) {
            return pipeline.sinkNamesWhere(
                    other -> sink != null && !other.name().equals(sink));
        }
    }

    protected final Pipeline pipeline;
    protected final Database staging;
    protected final SinkCheck sinkCheck;
    private final SourceServer server;
    private final Registry registry;

    protected Source(Pipeline pipeline, SourceServer server, Database staging, SinkCheck sinkCheck) {
        this.pipeline = pipeline;
        this.server = server;
        this.staging = staging;
        this.sinkCheck = sinkCheck;
        this.registry = new Registry(staging);
    }

    public final SourceServer server() {
        return server;
    }

    /** Notes all that would stop setup, and changes nothing. Returns whether the source could be seen. */
    public final boolean check(Findings findings) {
        Optional<SetupPlan> plan = plan(false, findings);
        plan.ifPresent(found -> {
            findings.check(() -> found.checkRights(findings));
            found.diagnose(findings);
            if (found.registration() == null) {
                server.leftovers(captureName()).ifPresent(findings::problem);
            }
        });
        return plan.isPresent();
    }

    /**
     * Makes the servers match the file. Throws if the checks find a problem, and leaves their warnings.
     *
     * @return what is left to wait for and report, which may follow the setting up of other pipelines
     */
    public final Runnable setUp(Findings findings, Report report) {
        Optional<SetupPlan> checked = plan(false, findings);
        checked.ifPresent(plan -> plan.checkRights(findings));
        findings.throwIfAny();
        SetupPlan plan = checked.orElseThrow();
        new Migrations(staging).migrate();
        Registration registered = plan.registration();
        if (registered == null) {
            return plan.create(report);
        }
        requireRunnable(registered);
        List<String> changes = plan.update(registered, findings);
        changes.forEach(change -> report.result("changed " + change));
        return plan.confirm(changes.isEmpty() ? "unchanged" : "updated", report);
    }

    /** What {@link #setUp} would run on one server. The variable is psql's name for the {@link #scriptPassword}. */
    public final String script(boolean forPrimary, String passwordVariable) {
        Findings findings = new Findings();
        Optional<SetupPlan> checked = plan(false, findings);
        // The DBA has the rights that Relay's role may lack.
        findings.throwIfAnyButMissingRights();
        SetupPlan plan = checked.orElseThrow();
        Registration registered = plan.registration();
        if (registered != null) {
            // A script that made a lost slot again would hide what was missed.
            Optional.ofNullable(registered.gap())
                    .or(() -> plan.visibleGap(registered))
                    .ifPresent(gap -> {
                        throw Failure.needsPerson(registered.gapProblem(gap));
                    });
        }
        return plan.script(forPrimary, passwordVariable);
    }

    /** Rebuilds capture and clears the gap. Returns false, having changed nothing, if there is none and no force. */
    public final boolean recover(boolean force, Report report) {
        // The inspection records any gap that no process has noticed yet.
        state(registry.get(pipeline.name()).withSourceOf(pipeline));
        if (!force && needsProcess() && isIntact(registry.reread(pipeline.name()))) {
            return false;
        }
        Findings findings = new Findings();
        Optional<SetupPlan> checked = plan(true, findings);
        findings.throwIfAny();
        SetupPlan plan = checked.orElseThrow();
        Registration registered = requireNonNull(plan.registration());
        if (!force && isIntact(registered)) {
            return plan.reconnect(report);
        }
        plan.prepareRecovery(registered);
        // A recover that is cut short must not look healthy.
        registry.recordGap(registered, "a recover was started and has not finished");
        plan.recover(registered, findings.warnings(), report);
        return true;
    }

    private boolean isIntact(Registration registered) {
        return registered.gap() == null && registered.isOn(server.identity());
    }

    /** For a pipeline that staging does not know: removes what a setup that was cut short has left on the source. */
    public final void removeLeftovers() {
        server.dropCapture(captureName());
    }

    /** The name that a new pipeline's capture gets in this staging. */
    public final String captureName() {
        return Registration.captureName(pipeline.name(), Server.of(staging));
    }

    /** Empty if too much is wrong to go on. The source is checked even if staging is down, so that all is reported at once. */
    private Optional<SetupPlan> plan(boolean rebuilding, Findings findings) {
        Optional<Server> stagingServer = findings.attempt(() -> new Migrations(staging).usableServer());
        if (findings.attempt(server::identity).isEmpty() || !checkWithoutStaging(findings)) {
            return Optional.empty();
        }
        return stagingServer.flatMap(found -> findings.attempt(() -> {
            Optional<Registration> registered =
                    registry.find(pipeline.name()).map(known -> known.withSourceOf(pipeline));
            return plan(found, registered.orElse(null), rebuilding, findings);
        }));
    }

    /** Returns false if the other checks cannot run. */
    protected boolean checkWithoutStaging(Findings findings) {
        return true;
    }

    /** Reads the servers, notes what would stop setup, and checks the {@link SinkCheck}. The registration is null for a new pipeline. */
    protected abstract SetupPlan plan(
            Server stagingServer, @Nullable Registration registered, boolean rebuilding, Findings findings);

    /** Throws if capture has stopped for a reason that setup does not mend, such as a gap. */
    protected void requireRunnable(Registration registered) {
        Optional.ofNullable(state(registered).halted()).ifPresent(Failure::raise);
    }

    /** The password that staging's script needs. Empty if it needs none. */
    public String scriptPassword() {
        return "";
    }

    /** Runs an {@link Inspection}. An unreachable source is one of the problems. An unreachable staging is thrown. */
    public abstract CaptureState state(Registration registration);

    /** Whether changes reach staging only while a process of Relay runs. */
    public abstract boolean needsProcess();

    /** Marks the present. The result says whether all that was committed before is staged. */
    public Predicate<Registration> present() {
        return server.present();
    }

    /**
     * Starts this process's part in capture. The observer hears of failures, and of their end. Returns what stops it, which
     * throws a {@link Failure} if it leaves something that only a successor can mend.
     */
    public abstract Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer);

    /** Returns how many rows were queued, or would be in a dry run. */
    public abstract long backfill(BackfillRequest request, Report report);

    /** Runs after each read. It may change the pipeline's revision, which ends the lease before the batch is sent. */
    public void beforeSending(Registration registration) {}

    /** Runs next, before enrichment. It rejects events whose values may be wrong. */
    public void prepare(Registration registration, List<PendingEvent> events) {}

    /** For one worker. Empty if events need nothing from the source. */
    public Optional<Enricher> enricher(Registration registration) {
        return Optional.empty();
    }

    /** Runs once a batch has been given values from the source, and before it is sent. */
    public void afterLookups(Registration registration) {
        server.awaitStandbys(registration);
    }
}
