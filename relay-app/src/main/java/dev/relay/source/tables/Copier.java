package dev.relay.source.tables;

import dev.relay.event.Change;
import dev.relay.postgres.Database;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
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

/** Serves copies from one snapshot, while the stream stands exactly at it: no copied row is older or newer than its place in the queue. */
final class Copier {
    /** The reader is kept from chunk to chunk of one copy, unless the table's record changes. */
    private record Reading(long copy, SourceTable table, RowFormat format, TableReader reader) {}

    /** Ends a read that has met a lock, or lost its snapshot. */
    private static final class GaveWay extends SQLException {
        private static final long serialVersionUID = 1;
    }

    private final TableWatch watch;
    private final CaptureWriter captureWriter;
    private final EqualRows equalRows;
    private final Snapshot snapshot;
    private final Copies copies;
    private final Change.Commit moment;
    private @Nullable Reading reading;
    private long copied;

    Copier(TableWatch watch, CaptureWriter captureWriter, Snapshot snapshot) {
        this.watch = watch;
        this.captureWriter = captureWriter;
        this.equalRows = new EqualRows(captureWriter);
        this.snapshot = snapshot;
        this.copies = new Copies(captureWriter.pipeline().name());
        this.moment = new Change.Commit(0, snapshot.lsn(), System.currentTimeMillis());
    }

    /** Stages one chunk. Returns false, having staged nothing, if this snapshot cannot serve the copy. A later one will. */
    boolean serve(Copies.Copy copy) {
        TableName name = copy.request().table();
        SourceTable table = watch.tableToCopy(name).orElse(null);
        if (table == null) {
            serveGone(copy);
            return true;
        }
        if (reading == null || reading.copy() != copy.id() || !reading.table().equals(table)) {
            RowFormat format = watch.formats().rowsOf(table);
            reading = new Reading(
                    copy.id(),
                    table,
                    format,
                    new TableReader(table, format, watch.formats().encoding(), moment));
        }
        try {
            copied = copy.copied();
            CopyPosition next = stage(copy, reading);
            equalRows.flush();
            captureWriter.inTransaction(handle ->
                    copies.advance(handle, copy.id(), next == null ? null : next.text(), copied, next == null));
            captureWriter.commit(captureWriter.position());
            return true;
        } catch (SQLException error) {
            equalRows.flush();
            captureWriter.rollBack();
            if (!(error instanceof GaveWay || error instanceof TableReader.TableChanged)) {
                explain(copy, table, error);
            }
            return false;
        }
    }

    /** A table that is not followed has nothing to copy. Only one that was lost in a gap has its rows deleted. */
    private void serveGone(Copies.Copy copy) {
        Copies.Request request = copy.request();
        if (watch.records().isRepairing(request.table())) {
            watch.formats()
                    .lastRowsOf(request.table())
                    .ifPresent(format -> request.removedKeys()
                            .forEach(key -> captureWriter.add(format.removal(key, moment), false, request.done())));
        }
        captureWriter.inTransaction(handle -> copies.cancel(handle, copy.id()));
        captureWriter.commit(captureWriter.position());
    }

    /** Most errors come from DDL that the watch has yet to see. */
    private void explain(Copies.Copy copy, SourceTable table, SQLException error) {
        watch.look();
        if (!watch.tableToCopy(table.name()).equals(Optional.of(table))) {
            return;
        }
        if (!copy.request().isAskedByPerson()
                || copy.request().condition() == null
                || !SqlFailures.causedByStatementOrData(error)) {
            throw watch.catalog().primary().failure(error).about("copying " + table.name());
        }
        captureWriter.inTransaction(handle -> copies.fail(
                handle,
                copy.id(),
                "the condition fails on " + table.name() + " (SQLSTATE " + error.getSQLState()
                        + "). Correct --where."));
        captureWriter.commit(captureWriter.position());
    }

    private @Nullable CopyPosition stage(Copies.Copy copy, Reading from) throws SQLException {
        Copies.Request request = copy.request();
        boolean keyless = from.table().key().isEmpty();
        if (request.emptyFirst() && copy.position() == null) {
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
        CopyPosition position = copy.position() == null ? null : CopyPosition.parse(copy.position());
        TableReader.Chunk chunk = read(source -> from.reader().read(source, request.condition(), position));
        chunk.rows().forEach(row -> queue(row, false, request));
        return chunk.next();
    }

    /** Sends the rows that have these keys, and deletes of the others. */
    private void stageKeys(Copies.Request request, Set<String> keys, Reading from) throws SQLException {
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

    private void queue(SourceChange row, boolean needsNumber, Copies.Request request) {
        copied++;
        equalRows.add(row, needsNumber, request.replay(), request.done());
    }
}
