package dev.relay.source.tables;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.Change;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Sweeps;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps {@code relay.mirrored} in step with tables as they are described, and asks for the copies and sweeps that make up
 * for what the stream does not say. All of it goes into the capture writer's transaction.
 */
final class TableRecords {
    private static final String NOT_PUBLISHED = " is not mirrored yet, because it could not be published. ";

    private final Pipeline pipeline;
    private final Catalog catalog;
    private final CaptureWriter captureWriter;
    private final Copies copies;
    private final Sweeps sweeps;

    /** For each table and partition that this has been the first to record, the end of the WAL at that time. */
    private final Map<Long, Long> recordedAt = new HashMap<>();

    TableRecords(Pipeline pipeline, Catalog catalog, CaptureWriter captureWriter) {
        this.pipeline = pipeline;
        this.catalog = catalog;
        this.captureWriter = captureWriter;
        this.copies = new Copies(pipeline.name());
        this.sweeps = new Sweeps(pipeline.name());
    }

    Collection<Mirrored> all() {
        return captureWriter
                .look(handle -> Mirrored.all(handle, pipeline.name()))
                .values();
    }

    Mirrored of(TableName name) {
        return captureWriter.look(handle -> Mirrored.of(handle, pipeline.name(), name));
    }

    /** Empty unless it is followed now. */
    static Optional<SourceTable> state(Mirrored table) {
        return Optional.ofNullable(table.isMirrored() ? table.state() : null).map(SourceTable::parse);
    }

    /** Whether a transaction came before the first record of a table or partition, which then says nothing of that time. */
    boolean isBeforeRecord(long oid, Change.Commit commit) {
        return commit.lsn() < recordedAt.getOrDefault(oid, 0L);
    }

    /** {@code lsn} is the end of the WAL once the table had been described, and the refusal is of its publication. */
    void record(SourceTable table, long lsn, @Nullable Failure refusal) {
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
        store(
                was,
                new Mirrored(
                        was.table(),
                        state,
                        state != null && catalog.selection().takes(was.table()) ? problem : null,
                        null));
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
        captureWriter.inTransaction(handle -> copies.cancel(handle, table) + sweeps.cancel(handle, table));
    }

    private Mirrored follow(SourceTable table, Mirrored was, long lsn) {
        SourceTable earlier = state(was).orElse(null);
        // Another entry in the publication means another table, or a time in which this one was not published.
        if (earlier == null || earlier.entry() != table.entry() || table.rekeys(earlier)) {
            // No row outlasts a change of the key's form, so there is nothing to correct in place.
            boolean inPlace =
                    was.state() != null && (earlier == null || !table.rekeys(earlier) || isRepairing(table.name()));
            cancelAll(table.name());
            if (inPlace) {
                repair(table);
            } else {
                add(Copies.Request.of(table.name(), was.state() != null, catalog.estimate(table.oid())));
            }
            recordedAt.put(table.oid(), lsn);
            table.partitions().keySet().forEach(partition -> recordedAt.put(partition, lsn));
            return new Mirrored(table.name(), table.json(), null, null);
        }
        List<Long> attached = table.attachedSince(earlier);
        attached.forEach(partition -> recordedAt.put(partition, lsn));
        boolean lostRows = table.lostRows(earlier);
        if (table.rewrites(earlier)) {
            // A walk cannot go on from a key that may have been rewritten.
            replace(whole(table, List.of(), false), lostRows);
        } else if (table.key().isEmpty() && !attached.isEmpty()) {
            replace(whole(table, List.of(), false), false);
        } else {
            // A table that is attached brings its rows along. One that was made as a partition has had them streamed,
            // unless it had yet to be published.
            attached.forEach(partition -> add(new Copies.Request(
                    table.name(), TableReader.rowsOf(partition), null, List.of(), false, isFiltered(), null, 0)));
        }
        if (lostRows) {
            sweep(table, request -> replace(request, false));
        }
        return new Mirrored(table.name(), table.json(), was.problem(), null);
    }

    /** Rows in the stream may have other values than the table has now. They come before any copy that has not begun. */
    void copyAgain(SourceTable table, boolean emptyFirst) {
        if (emptyFirst && isRepairing(table.name())) {
            repair(table);
        } else {
            addUnlessCovered(whole(table, List.of(), emptyFirst));
        }
    }

    /**
     * The sinks may differ from the table in any way. A copy for no sink renews what staging keeps for each row of a
     * keyless table, or of one with an array in its key.
     */
    private void repair(SourceTable table) {
        captureWriter.execute(sweeps.repairSql(table.name(), pipeline.sinkNames()));
        if (table.key().isEmpty() || hasArrayKey(table)) {
            addUnlessCovered(whole(table, pipeline.sinkNames(), false));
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

    boolean isRepairing(TableName table) {
        return captureWriter.look(handle -> sweeps.isRepairing(handle, table));
    }

    /** Rows in the stream may have left the table without a delete. */
    void sweep(SourceTable table) {
        if (table.key().isEmpty()) {
            copyAgain(table, true);
        } else {
            sweep(table, this::addUnlessCovered);
        }
    }

    /** A sink that cannot be read back can only be emptied and filled again. */
    private void sweep(SourceTable table, Consumer<Copies.Request> request) {
        List<String> swept = pipeline.sinkNamesWhere(SinkConfig::isComparable);
        if (!swept.isEmpty()) {
            captureWriter.execute(sweeps.requestSql(table.name(), swept));
        }
        if (swept.size() < pipeline.sinks().size()) {
            request.accept(whole(table, swept, true));
        }
    }

    private Copies.Request whole(SourceTable table, List<String> done, boolean emptyFirst) {
        return new Copies.Request(
                table.name(),
                null,
                null,
                done,
                emptyFirst,
                !emptyFirst && isFiltered(),
                null,
                catalog.estimate(table.oid()));
    }

    /** A copied row that a sink's filter refuses deletes the sink's older version only if it is marked as a replay. */
    private boolean isFiltered() {
        return pipeline.sinks().stream().anyMatch(sink -> sink.where() != null);
    }

    /** An earlier request may be served from a snapshot that is older than the DDL, so it cannot stand in for this one. */
    private void replace(Copies.Request request, boolean evenIfBegun) {
        pending(request.table())
                .filter(copy -> copy.position() == null ? request.covers(copy.request()) : evenIfBegun)
                .forEach(copy -> captureWriter.inTransaction(handle -> copies.cancel(handle, copy.id())));
        add(request);
    }

    private void addUnlessCovered(Copies.Request request) {
        if (pending(request.table())
                .noneMatch(copy -> copy.position() == null && copy.request().covers(request))) {
            add(request);
        }
    }

    private Stream<Copies.Copy> pending(TableName table) {
        return captureWriter.look(handle -> copies.pending(handle, table)).stream();
    }

    private void add(Copies.Request request) {
        captureWriter.inTransaction(handle -> copies.add(handle, request));
    }

    private Mirrored leaveOut(SourceTable table, Mirrored was, @Nullable Failure refusal) {
        String state = was.state() == null ? null : Mirrored.STALE;
        // One that is yet to be repaired was mirrored until the gap.
        boolean interrupted = state != null && isRepairing(table.name());
        if (interrupted) {
            cancelAll(table.name());
        }
        if (table.unfit() == null) {
            return new Mirrored(
                    table.name(),
                    state,
                    table.name() + NOT_PUBLISHED
                            + (refusal == null ? "" : refusal.text() + " ")
                            + "If that lasts, run relay setup as the table's owner.",
                    null);
        }
        String text = table.name() + " is left out: " + table.unfit()
                + (refusal == null ? "" : ". It is still published, so run relay setup as its owner");
        // Sinks that have had its rows now fall behind, unless a person has acknowledged that with relay setup.
        return was.isMirrored() || interrupted || was.problem() != null || refusal != null || table.narrowed()
                ? new Mirrored(table.name(), state, text, null)
                : new Mirrored(table.name(), state, null, text);
    }

    /** Whether the workers mirror it, or would if it were published. */
    static boolean isWanted(@Nullable Mirrored table) {
        return table != null
                && (table.isMirrored() || String.valueOf(table.problem()).contains(NOT_PUBLISHED));
    }

    /** Whether a look would find nothing new. */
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
