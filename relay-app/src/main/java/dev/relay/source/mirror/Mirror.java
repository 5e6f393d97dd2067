package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.event.ChangeFormat;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.CaptureState;
import dev.relay.source.Inspection;
import dev.relay.source.Report;
import dev.relay.source.SetupPlan;
import dev.relay.source.Source;
import dev.relay.source.SourceServer;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Mirrored;
import dev.relay.staging.ProblemReporter;
import dev.relay.staging.Registration;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import dev.relay.staging.TableSchemas;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A source whose sinks hold what its tables hold. Relay itself stages its changes and its snapshots. A subclass supplies
 * only what it does on the source's server.
 */
public abstract class Mirror extends Source {
    /**
     * Where a capture that has just been made starts to read.
     *
     * @param described the position, for people: "LSN 0/16B3748"
     * @param release frees whatever was kept for the first snapshot
     */
    public record StreamStart(String position, String described, Runnable release) {}

    /** How the source's side stands. The gap says why changes may have been missed. */
    public record SourceHealth(
            @Nullable String gap,
            List<String> problems,
            @Nullable Long walHeld,
            @Nullable Long lag,
            @Nullable Duration behind) {
        /** With no figures. */
        public static SourceHealth of(@Nullable String gap) {
            return new SourceHealth(gap, List.of(), null, null, null);
        }
    }

    /** A shorter pause between two chunks of a snapshot is no problem. */
    private static final Duration SNAPSHOT_PAUSE = Duration.ofSeconds(5);

    final SnapshotRequests snapshots;
    private final String tableNoun;
    private volatile @Nullable Capturer capturer;

    /** {@code tableNoun} is what messages call a table of this source. */
    protected Mirror(Pipeline pipeline, SourceServer server, Database staging, SinkCheck sinkCheck, String tableNoun) {

        super(pipeline, server, staging, sinkCheck);

        this.tableNoun = tableNoun;
        this.snapshots = new SnapshotRequests(staging, pipeline.name());
    }

    /** Notes what would stop mirroring, and returns the schemas of the tables that would be mirrored. Throws if the source cannot be seen. */
    protected abstract List<TableSchema> checkTables(String capture, boolean setUp, Findings findings);

    /** Makes what capture needs on the source, in place of any leftovers. */
    protected abstract StreamStart createCapture(String capture);

    /** For a recover: goes on with all that the source still holds for this capture. Empty if that is no use. */
    protected abstract Optional<StreamStart> resumeCapture(Registration registration);

    /** Does what the workers may lack the rights for. Setup calls it for a pipeline that exists. */
    protected void updateCapture(Registration registration) {}

    /** Warns of what {@link #updateCapture} has yet to do, or could not. */
    protected void checkCapture(Registration registration, Findings findings) {}

    /** What {@link #createCapture} or {@link #updateCapture} would run, for a DBA. */
    protected abstract String sourceScript(String capture);

    /** Starts to read from the capture writer's position, which is null if a DBA's script did the setup. */
    protected abstract ChangeReader open(CaptureWriter captureWriter);

    /** Comes before {@link #inspect}, and throws likewise. After a failover, it returns the record with the verdict. */
    protected Registration followFailover(Registration registration) {
        return registration;
    }

    /** Throws if the source cannot be seen, or is not the one that was set up. */
    protected abstract SourceHealth inspect(Registration registration);

    /** Whether capture's records describe the source's tables as they are now. */
    protected abstract boolean isKnown(Registration registration, Map<TableName, Mirrored> known);

    /** For a table that the source no longer has. Empty if it never had a row. */
    public abstract Optional<TableSchema> lastSchema(TableName table);

    public abstract SourceRows rows();

    /** Whether sinks get rows under this table's name. If not, it is captured only for the sake of another's. */
    public boolean sends(TableName table) {
        return true;
    }

    /** Of the tables that can be mirrored now. */
    public final List<TableSchema> schemas(Registration registration) {
        return checkTables(registration.capture(), true, new Findings());
    }

    @Override
    protected final SetupPlan plan(
            Server stagingServer, @Nullable Registration registered, boolean rebuilding, Findings findings) {
        Origin origin = registered == null ? new Origin(pipeline.name(), captureName(), 0) : registered.origin();
        List<TableSchema> tables = checkTables(origin.capture(), registered != null && !rebuilding, findings);
        sinkCheck.check(
                new ChangeFormat(pipeline, origin, new TableSchemas(staging, pipeline.name())::get), tables, findings);
        return new MirrorSetup(pipeline, staging, this, stagingServer, origin.capture(), tables, registered);
    }

    Map<TableName, Mirrored> known() {
        return Mirrored.all(staging, pipeline.name());
    }

    List<Mirrored> sent() {
        return known().values().stream().filter(table -> sends(table.table())).toList();
    }

    /** Such as "3 tables are mirrored". */
    String summary() {
        int count = Mirrored.tables(staging, pipeline.name()).size();
        return count + " " + tableNoun + (count == 1 ? " is" : "s are") + " mirrored";
    }

    @Override
    public final CaptureState state(Registration seen) {
        Inspection inspection = new Inspection(staging, seen, this::followFailover);
        SourceHealth source = inspection
                .atSource(() -> {
                    SourceHealth found = inspect(inspection.registration());
                    found.problems().forEach(inspection::problem);
                    inspection.lookForGap(() -> Optional.ofNullable(found.gap()));
                    return found;
                })
                .orElse(SourceHealth.of(null));
        for (Mirrored table : known().values()) {
            Optional.ofNullable(table.problem()).ifPresent(inspection::problem);
            Optional.ofNullable(table.note()).ifPresent(inspection::note);
        }
        new Sweeps(staging, pipeline.name()).problems().forEach(inspection::problem);
        inspectSnapshots(inspection);
        boolean capturing = CaptureWriter.isTaken(staging, pipeline.name());
        return inspection.state(capturing, source.walHeld(), source.lag(), source.behind());
    }

    private void inspectSnapshots(Inspection inspection) {
        List<SnapshotRequests.Task> pending = snapshots.pending();
        if (!pending.isEmpty()) {
            inspection.note("copying " + pending.get(0).request().table() + ", with "
                    + pending.get(0).queued() + " rows done"
                    + (pending.size() == 1 ? "." : ", and then " + (pending.size() - 1) + " more."));
        }
        // With an empty queue, nothing else would show that the sinks are behind.
        pending.stream()
                .map(SnapshotRequests.Task::request)
                .filter(request -> !request.isAskedByPerson())
                .findFirst()
                .filter(request -> inspection.registration().queue().oldest(staging) == Long.MAX_VALUE
                        && snapshots.haveStoodStill(SNAPSHOT_PAUSE))
                .ifPresent(request -> inspection.problem("sinks lack rows of " + request.table()
                        + ", or have old ones, until it is copied. That needs relay run, and waits for any transaction that is"
                        + " writing on the source or has locked the table. If this lasts, end the oldest."));
    }

    @Override
    public final boolean needsProcess() {
        return true;
    }

    @Override
    public Predicate<Registration> present() {
        Predicate<Registration> streamed = server().present();
        // Comparing the records reads the source's whole catalog, so it waits until no snapshot is pending. Capture may
        // ask for more snapshots as it catches up with the catalog, so they are checked again.
        return registration -> streamed.test(registration)
                && !snapshots.anyPending()
                && isKnown(registration, known())
                && !snapshots.anyPending();
    }

    @Override
    public final Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer) {
        ProblemReporter reporter = new ProblemReporter(staging, heartbeat, pipeline.name());
        Capturer started = new Capturer(pipeline, staging, heartbeat, this, reporter.andThen(observer)).started();
        capturer = started;
        return started::close;
    }

    /** Whether this process is the one that captures now. */
    public final boolean isCapturing() {
        Capturer own = capturer;
        return own != null && own.isCapturing();
    }

    @Override
    public final long backfill(BackfillRequest request, Report report) {
        return resnapshot().backfill(request, report);
    }

    public final Resnapshot resnapshot() {
        return new Resnapshot(pipeline, staging, this);
    }
}
