package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.config.MaskKey;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Serves snapshot requests from one {@link SlotSnapshot}, while the stream stands exactly at its LSN. So no row is
 * older or newer than its place in the queue.
 */
final class TableSnapshotter {
    /** The reader is kept from chunk to chunk of one task, unless the table's record changes. */
    private record Reading(long task, SourceTable table, RowFormat format, TableReader reader) {}

    /** Ends a read that has met a lock, or lost its snapshot. */
    private static final class GaveWay extends SQLException {
        private static final long serialVersionUID = 1;
    }

    private final TableWatch watch;
    private final CaptureWriter captureWriter;
    private final EqualRows equalRows;
    private final SlotSnapshot snapshot;
    private final SnapshotRequests snapshots;
    private final ChangeEvent.Commit moment;
    private @Nullable Reading reading;
    private long chunkRows;

    TableSnapshotter(TableWatch watch, CaptureWriter captureWriter, SlotSnapshot snapshot) {
        this.watch = watch;
        this.captureWriter = captureWriter;
        this.equalRows = new EqualRows(captureWriter, watch.target());
        this.snapshot = snapshot;
        this.snapshots = captureWriter.snapshots();
        this.moment = new ChangeEvent.Commit(0, snapshot.lsn(), System.currentTimeMillis());
    }

    /** Stages one chunk. Returns false, having staged nothing, if the task has to wait for a later {@link SlotSnapshot}. */
    boolean serve(SnapshotRequests.Task task) {
        TableName name = task.request().table();
        SourceTable table = watch.tableToSnapshot(name).orElse(null);
        if (table == null) {
            serveGone(task);
            return true;
        }
        if (reading == null || reading.task() != task.id() || !reading.table().equals(table)) {
            RowFormat format = watch.formats().rowsOf(table);
            reading = new Reading(
                    task.id(),
                    table,
                    format,
                    new TableReader(
                            table,
                            format,
                            watch.formats().masksOf(table),
                            watch.formats().encoding(),
                            moment));
        }
        try {
            chunkRows = 0;
            ScanPosition next = stage(task, reading);
            equalRows.flush();
            if (chunkRows == 0 && task.position() == null) {
                announceSchema(task.request(), reading.format());
            }
            snapshots.advance(task, next == null ? null : next.text(secretOf(table)), chunkRows);
            captureWriter.commit(captureWriter.position());
            return true;
        } catch (SQLException error) {
            equalRows.flush();
            captureWriter.rollBack();
            if (!(error instanceof GaveWay || error instanceof TableReader.TableChanged)) {
                explain(task, table, error);
            }
            return false;
        }
    }

    private @Nullable MaskKey secretOf(SourceTable table) {
        return table.hasHashedKey() ? watch.formats().maskKey() : null;
    }

    /** For a snapshot with no row to carry it. */
    private void announceSchema(SnapshotRequest request, RowFormat format) {
        watch.records()
                .blindToSchemas(request.done())
                .ifPresent(done -> captureWriter.add(format.removal(TableSchema.NO_ROW, moment), false, done));
    }

    /** A table that is not mirrored has no rows to send. Only one that was lost in a gap has its rows deleted from the sinks. */
    private void serveGone(SnapshotRequests.Task task) {
        SnapshotRequest request = task.request();
        if (watch.records().isRepairing(request.table())) {
            watch.formats()
                    .lastRowsOf(request.table())
                    .ifPresent(format -> request.removedKeys()
                            .forEach(key -> captureWriter.add(format.removal(key, moment), false, request.done())));
        }
        snapshots.cancel(task);
        captureWriter.commit(captureWriter.position());
    }

    /** Most errors come from DDL that the watch has yet to see. */
    private void explain(SnapshotRequests.Task task, SourceTable table, SQLException error) {
        watch.look();
        if (!watch.tableToSnapshot(table.name()).equals(Optional.of(table))) {
            return;
        }
        if (!task.request().isAskedByPerson()
                || task.request().condition() == null
                || !SqlFailures.causedByStatementOrData(error)) {
            throw table.isFiltered() && SqlFailures.causedByData(error)
                    ? Failure.needsPerson(
                            "the where of " + table.name() + " fails on one of its rows (SQLSTATE "
                                    + error.getSQLState()
                                    + "), so the table cannot be copied. Correct the row, or correct where and run relay setup.")
                    : watch.catalog().primary().failure(error).about("copying " + table.name());
        }
        snapshots.fail(
                task,
                "the condition fails on " + table.name() + " (SQLSTATE " + error.getSQLState() + "). Correct --where.");
        captureWriter.commit(captureWriter.position());
    }

    private @Nullable ScanPosition stage(SnapshotRequests.Task task, Reading from) throws SQLException {
        SnapshotRequest request = task.request();
        boolean keyless = from.table().key().isEmpty();
        if (request.emptyFirst() && task.position() == null) {
            if (request.done().isEmpty()) {
                equalRows.forget(from.table().name());
            }
            equalRows.add(new SourceChange(from.format().removal("", moment), null), false, false, request.done());
        }
        if (request.keys() != null) {
            stageKeys(request, Set.copyOf(request.keys()), from);
            return null;
        }
        if (keyless) {
            // Only a walk over all of a keyless table gives its rows their numbers, so a condition counts for nothing.
            equalRows.forget(from.table().name());
            from.reader().readAll(this::read, each(row -> queue(row, true, request)));
            return null;
        }
        ScanPosition position =
                task.position() == null ? null : ScanPosition.parse(task.position(), secretOf(from.table()));
        TableReader.Chunk chunk = read(source -> from.reader().read(source, request.condition(), position));
        chunk.rows().forEach(row -> queue(row, false, request));
        return chunk.next();
    }

    /** Sends the rows that have these keys, and deletes of the others. */
    private void stageKeys(SnapshotRequest request, Set<String> keys, Reading from) throws SQLException {
        boolean keyless = from.table().key().isEmpty();
        Set<String> gone = new LinkedHashSet<>(keys);
        Map<String, Long> equal = new HashMap<>();
        keys.forEach(key -> equal.put(EqualRows.hashIn(key), 0L));
        List<SourceChange> respelled = new ArrayList<>();
        equalRows.arrayKeys().forget(from.table().name(), keys);
        Consumer<List<SourceChange>> found = each(row -> {
            String key = row.change().key();
            if (keyless && equal.containsKey(key)) {
                key = EqualRows.key(key, equal.merge(key, 1L, Long::sum));
            }
            if (gone.remove(key)) {
                queue(new SourceChange(row.change().withKey(key), row.rejection(), row.exactKey()), false, request);
            } else if (row.exactKey() != null && keys.contains(key)) {
                queue(new SourceChange(row.change(), ArrayKeys.SHARED, row.exactKey()), false, request);
            } else if (!keyless) {
                respelled.add(row);
            }
        });
        if (!keyless) {
            from.reader().readKeys(this::read, keys, found);
        } else if (equalRows.hasAny(request.table(), keys)) {
            from.reader().readAll(this::read, found);
        }
        gone.forEach(key -> queue(new SourceChange(from.format().removal(key, moment), null), false, request));
        // A sink may take 1.0 and 1.00 for one key, so the delete of the one must not come last.
        respelled.forEach(row -> queue(row, false, request));
    }

    private Consumer<List<SourceChange>> each(Consumer<SourceChange> action) {
        return chunk -> {
            chunk.forEach(action);
            captureWriter.keepAlive();
        };
    }

    private <T> T read(Database.Work<T> work) throws SQLException {
        return snapshot.read(work).orElseThrow(GaveWay::new);
    }

    private void queue(SourceChange row, boolean needsNumber, SnapshotRequest request) {
        chunkRows++;
        SourceTable table = requireNonNull(reading).table();
        if (table.isFiltered() && !table.key().isEmpty()) {
            equalRows.addFiltered(row, request.replay(), request.done());
        } else {
            equalRows.add(row, needsNumber, request.replay(), request.done());
        }
    }
}
