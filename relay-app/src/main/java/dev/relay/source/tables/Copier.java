package dev.relay.source.tables;

import dev.relay.event.Change;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.staging.Copies;
import dev.relay.staging.Intake;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Serves copies from one snapshot, while the stream stands exactly at it: no copied row is older or newer than its place in the queue. */
final class Copier {
    private final Catalog catalog;
    private final Function<SourceTable, RowFormat> formats;
    private final Intake intake;
    private final EqualRows equalRows;
    private final Snapshot snapshot;
    private final Copies copies;
    private final Change.Commit moment;

    /** Those that the snapshot has locked, and that can therefore no longer change. */
    private final Map<TableName, SourceTable> locked = new HashMap<>();

    private long copied;

    Copier(Catalog catalog, Function<SourceTable, RowFormat> formats, Intake intake, Snapshot snapshot) {
        this.catalog = catalog;
        this.formats = formats;
        this.intake = intake;
        this.equalRows = new EqualRows(intake);
        this.snapshot = snapshot;
        this.copies = new Copies(intake.pipeline().name());
        this.moment = new Change.Commit(0, snapshot.lsn(), System.currentTimeMillis());
    }

    /** Stages one chunk. Returns false if this snapshot cannot serve the copy, which a later one will. */
    boolean serve(Copies.Copy copy) {
        TableName name = copy.request().table();
        try {
            Optional<SourceTable> table = locked.containsKey(name) ? Optional.of(locked.get(name)) : lock(name);
            if (table.isEmpty()) {
                return false;
            }
            locked.put(name, table.get());
            copied = copy.copied();
            String position = stage(copy, table.get(), formats.apply(table.get()));
            equalRows.flush();
            intake.inTransaction(handle -> copies.advance(handle, copy.id(), position, copied, position == null));
            intake.commit(intake.position());
            return true;
        } catch (SQLException error) {
            if (copy.request().condition() == null || !SqlFailures.causedByStatementOrData(error)) {
                throw catalog.primary().failure(error);
            }
            // The rows before the error are good, and the snapshot's transaction is spent.
            intake.inTransaction(handle -> copies.fail(
                    handle,
                    copy.id(),
                    "the condition fails on " + name + " (SQLSTATE " + error.getSQLState() + "). Correct --where."));
            intake.commit(intake.position());
            return false;
        }
    }

    /** Empty if the table has changed since the snapshot. After a rewrite it would look empty, and other DDL would put its rows out of step with the stream. */
    private Optional<SourceTable> lock(TableName name) throws SQLException {
        Optional<SourceTable> before = catalog.find(name);
        if (before.isEmpty()) {
            return before;
        }
        Sql.execute(snapshot.connection(), "select from " + before.get().from() + " limit 0");
        boolean unchanged = Sql.value(
                        snapshot.connection(), """
                select count(*) > 0 and bool_and(relfilenode = coalesce(pg_relation_filenode(oid), 0)) from pg_class
                where oid = %1$d or oid in (select relid from pg_partition_tree(%1$d))
                """.formatted(before.get().oid()))
                .equals("t");
        return catalog.find(name)
                .filter(now -> unchanged && now.oid() == before.get().oid());
    }

    private @Nullable String stage(Copies.Copy copy, SourceTable table, RowFormat format) throws SQLException {
        Copies.Request request = copy.request();
        TableReader reader = new TableReader(snapshot.connection(), table, format);
        Consumer<Change> queue = change -> {
            copied++;
            intake.add(change, request.replay(), request.done());
            intake.keepAlive();
        };
        if (request.emptyFirst() && copy.position() == null) {
            intake.add(format.removal("", moment), false, request.done());
        }
        if (request.keys() != null) {
            Set<String> gone = new LinkedHashSet<>(request.keys());
            reader.byKeys(request.keys(), row -> {
                gone.remove(row.key());
                queue.accept(row.at(moment));
            });
            gone.forEach(key -> queue.accept(format.removal(key, moment)));
            return null;
        }
        if (!table.key().isEmpty()) {
            return reader.chunk(
                    request.condition(),
                    copy.position(),
                    row -> queue.accept(format.whole(Change.Op.READ, row, moment)));
        }
        // Only a walk over all of a keyless table gives its rows their numbers, so a condition counts for nothing.
        equalRows.forget(table.name());
        return reader.chunk(null, null, row -> {
            copied++;
            equalRows.addCopied(format.whole(Change.Op.READ, row, moment), request.replay(), request.done());
        });
    }
}
