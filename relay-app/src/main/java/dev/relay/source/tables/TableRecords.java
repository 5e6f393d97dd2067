package dev.relay.source.tables;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.config.TablesSource;
import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps {@code relay.mirrored} in step with the tables, and asks for the snapshots and sweeps that make up for what the
 * stream does not say. All of it goes into the capture writer's transaction.
 */
final class TableRecords {

    private final Pipeline pipeline;
    private final TableCatalog catalog;
    private final CaptureWriter captureWriter;
    private final ChangeTarget target;
    private final SnapshotRequests snapshots;
    private final Sweeps sweeps;

    /** For each table and partition that this has been the first to record, the end of the WAL at that time. */
    private final Map<Long, Long> recordedAt = new HashMap<>();

    TableRecords(Pipeline pipeline, TableCatalog catalog, CaptureWriter captureWriter, ChangeTarget target) {
        this.pipeline = pipeline;
        this.catalog = catalog;
        this.captureWriter = captureWriter;
        this.target = target;
        this.snapshots = captureWriter.snapshots();
        this.sweeps = new Sweeps(captureWriter, pipeline.name());
    }

    Collection<Mirrored> all() {
        return Mirrored.all(captureWriter, pipeline.name()).values();
    }

    Mirrored of(TableName name) {
        return Mirrored.of(captureWriter, pipeline.name(), name);
    }

    /** Empty unless it is followed now. */
    static Optional<SourceTable> state(Mirrored table) {
        return Optional.ofNullable(table.isMirrored() ? table.state() : null).map(SourceTable::parse);
    }

    /** Whether a transaction came before the first record of a table or partition, which then says nothing of that time. */
    boolean isBeforeRecord(long oid, ChangeEvent.Commit commit) {
        return commit.lsn() < recordedAt.getOrDefault(oid, 0L);
    }

    /** {@code lsn} is the end of the WAL once the table had been described, and the refusal is of its publication. */
    void record(SourceTable table, long lsn, @Nullable Failure refusal) {
        catalog.rulebook().save(captureWriter, pipeline.name());
        Mirrored was = of(table.name());
        store(was, table.isReady() ? follow(table, was, lsn) : leaveOut(table, was, refusal));
    }

    /** For a name that no table of the pipeline has now. */
    void recordGone(Mirrored was) {
        String state = was.state() == null ? null : Mirrored.STALE;
        String problem = was.isMirrored()
                ? was.table()
                        + " was dropped or renamed on the primary. Sinks keep what they have of it. To acknowledge that, run relay setup."
                : was.problem();
        if (state != null && !catalog.selection().takes(was.table()) && isRepairing(was.table())) {
            cancelAll(was.table());
        }
        boolean wanted = state != null && catalog.selection().takes(was.table());
        store(was, new Mirrored(was.table(), state, wanted ? problem : null, null, was.unpublished()));
    }

    private void store(Mirrored was, Mirrored now) {
        if (!now.equals(was)) {
            captureWriter.execute(now.storeSql(pipeline.name()));
        }
        if (was.isMirrored() && !now.isMirrored()) {
            cancelAll(was.table());
        }
    }

    private void cancelAll(TableName table) {
        snapshots.cancel(table);
        sweeps.cancel(table);
    }

    private Mirrored follow(SourceTable table, Mirrored was, long lsn) {
        SourceTable earlier = state(was).orElse(null);
        // Another entry in the publication means another table, or a time in which this one was not published.
        if (earlier == null || earlier.entry() != table.entry() || table.rekeys(earlier)) {
            // When the key's form changes, no old key matches a new one, so nothing can be corrected in place.
            boolean inPlace =
                    was.state() != null && (earlier == null || !table.rekeys(earlier) || isRepairing(table.name()));
            cancelAll(table.name());
            if (inPlace) {
                repair(table);
            } else if (was.equals(Mirrored.withoutSnapshot(table.name()))) {
                recount(table);
            } else {
                snapshots.add(SnapshotRequest.ofTable(
                        table.name(), List.of(), was.state() != null, false, catalog.estimate(table.oid())));
                // While it was not published, documents may have shown rows that have since been deleted.
                target.lostRows(table.name());
            }
            recordedAt.put(table.oid(), lsn);
            table.partitions().keySet().forEach(partition -> recordedAt.put(partition, lsn));
            return new Mirrored(table.name(), table.json(), null, null);
        }
        List<Long> attached = table.attachedSince(earlier);
        attached.forEach(partition -> recordedAt.put(partition, lsn));
        boolean lostRows = table.lostRows(earlier);
        if (table.rewrites(earlier)
                && target.usedColumns(table.name())
                        .map(used -> used.areRewritten(table, earlier))
                        .orElse(true)) {
            // A walk cannot go on from a key that may have been rewritten.
            replace(whole(table, List.of(), false), lostRows);
        } else if (table.key().isEmpty() && !attached.isEmpty()) {
            replace(whole(table, List.of(), false), false);
        } else {
            // A table that is attached brings its rows along. One that was made as a partition has had them streamed,
            // unless it had yet to be published.
            attached.forEach(partition -> snapshots.add(new SnapshotRequest(
                    table.name(), TableReader.rowsOf(partition), null, List.of(), false, isFiltered(), null, 0)));
        }
        if (lostRows) {
            sweep(table, request -> replace(request, false));
        }
        if (!table.rewrites(earlier) && !table.declares(earlier)) {
            // A snapshot of no rows puts the new schema at its exact place in the stream.
            blindToSchemas(List.of())
                    .ifPresent(done -> snapshots.add(SnapshotRequest.ofKeys(table.name(), List.of(), done, false)));
        }
        String problem = KeySchemas.problem(pipeline, table, earlier).orElse(was.problem());
        return new Mirrored(table.name(), table.json(), problem, null);
    }

    /** For when rows in the stream may differ from the table's. A snapshot that has not begun comes after them, so it is enough. */
    void snapshotAgain(SourceTable table, boolean emptyFirst) {
        if (emptyFirst && isRepairing(table.name())) {
            repair(table);
        } else {
            addUnlessCovered(whole(table, List.of(), emptyFirst));
        }
    }

    /** The sinks may differ from the table in any way. */
    private void repair(SourceTable table) {
        captureWriter.execute(sweeps.repairSql(target.sentAs(table.name()), pipeline.sinkNames()));
        recount(table);
    }

    /** A snapshot for no sink renews what staging keeps for each row, as it does for a keyless table or an array in a key. */
    private void recount(SourceTable table) {
        if (target.keepsRows() || table.key().isEmpty() || table.isFiltered() || hasArrayKey(table)) {
            addUnlessCovered(whole(table, pipeline.sinkNames(), target.keepsRows()));
        }
    }

    private boolean hasArrayKey(SourceTable table) {
        return table.attributes().stream()
                .filter(column -> table.key().contains(column.name()))
                .anyMatch(column -> catalog.primary()
                                .query(handle -> PgType.load(handle, column.type()))
                                .element()
                        != null);
    }

    /** The sinks that are done or need not hear of a table's schema. Empty if that is all of them. */
    Optional<List<String>> blindToSchemas(List<String> done) {
        return Optional.of(pipeline.sinkNamesWhere(sink -> !sink.followsSchemas() || done.contains(sink.name())))
                .filter(blind -> blind.size() < pipeline.sinks().size() && pipeline.source() instanceof TablesSource);
    }

    boolean isRepairing(TableName table) {
        return sweeps.isRepairing(table);
    }

    /** Rows in the stream may have left the table without a delete. */
    void sweep(SourceTable table) {
        if (table.key().isEmpty()) {
            snapshotAgain(table, true);
        } else {
            sweep(table, this::addUnlessCovered);
        }
    }

    /** A sink that cannot be read back can only be emptied and filled again. */
    private void sweep(SourceTable table, Consumer<SnapshotRequest> request) {
        if (target.lostRows(table.name())) {
            request.accept(whole(table, List.of(), false));
        }
        if (!target.sentAs(table.name()).equals(table.name())) {
            return;
        }
        List<String> swept = pipeline.sinkNamesWhere(SinkConfig::isComparable);
        if (!swept.isEmpty()) {
            captureWriter.execute(sweeps.requestSql(table.name(), swept));
        }
        if (swept.size() < pipeline.sinks().size()) {
            request.accept(whole(table, swept, true));
        }
    }

    private SnapshotRequest whole(SourceTable table, List<String> done, boolean emptyFirst) {
        return SnapshotRequest.ofTable(
                table.name(), done, emptyFirst, !emptyFirst && isFiltered(), catalog.estimate(table.oid()));
    }

    /** A snapshot's row that a sink's filter refuses deletes the sink's older version only if it is marked as a replay. */
    private boolean isFiltered() {
        return pipeline.sinks().stream().anyMatch(sink -> sink.where() != null);
    }

    /** An earlier request may be served from a {@link SlotSnapshot} that is older than the DDL, so it cannot replace this one. */
    private void replace(SnapshotRequest request, boolean evenIfBegun) {
        snapshots.pending(request.table()).stream()
                .filter(task -> task.position() == null ? request.covers(task.request()) : evenIfBegun)
                .forEach(snapshots::cancel);
        snapshots.add(request);
    }

    private void addUnlessCovered(SnapshotRequest request) {
        if (snapshots.pending(request.table()).stream()
                .noneMatch(task -> task.position() == null && task.request().covers(request))) {
            snapshots.add(request);
        }
    }

    private Mirrored leaveOut(SourceTable table, Mirrored was, @Nullable Failure refusal) {
        String state = was.state() == null ? null : Mirrored.STALE;
        // One that is yet to be repaired was mirrored until the gap.
        boolean interrupted = state != null && isRepairing(table.name());
        if (interrupted) {
            cancelAll(table.name());
        }
        if (table.unfit() == null) {
            String problem = table.name() + " is not mirrored yet, because it could not be published. "
                    + (refusal == null ? "" : refusal.text() + " ")
                    + "If that lasts, run relay setup as the table's owner.";
            return new Mirrored(table.name(), state, problem, null, true);
        }
        String text = table.name() + " is left out: " + table.unfit()
                + (refusal == null ? "" : ". It is still published, so run relay setup as its owner");
        // Sinks that have had its rows now fall behind, unless a person has acknowledged that with relay setup.
        return was.isMirrored()
                        || interrupted
                        || was.problem() != null
                        || refusal != null
                        || table.narrowed()
                        || table.mistakeInRules() != null
                ? new Mirrored(table.name(), state, text, null)
                : new Mirrored(table.name(), state, null, text);
    }

    /** Whether a poll of the catalog would find nothing new. */
    static boolean isKnown(List<SourceTable> tables, Map<TableName, Mirrored> known) {
        Set<TableName> present = tables.stream().map(SourceTable::name).collect(toSet());
        return known.values().stream().allMatch(was -> !was.isMirrored() || present.contains(was.table()))
                && tables.stream().allMatch(table -> {
                    Mirrored was = known.get(table.name());
                    return was != null
                            && state(was)
                                    .map(table::isAsSeen)
                                    .orElse(table.unfit() != null || (table.entry() == 0 && was.problem() != null));
                });
    }
}
