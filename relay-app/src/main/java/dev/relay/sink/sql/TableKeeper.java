package dev.relay.sink.sql;

import static java.util.stream.Collectors.joining;

import dev.relay.documents.LiveMapping;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.sink.sql.OwnedTables.Owned;
import dev.relay.sink.sql.OwnedTables.Position;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Finds, makes and changes one sink's typed tables, and keeps it away from all others. */
final class TableKeeper {
    private final SqlSession session;
    private final SqlServer server;
    private final SqlSinkConfig config;
    private final Origin origin;
    private final TableDesigner designer;
    private final TableDdl ddl;
    private final OwnedTables records;

    TableKeeper(SqlSession session, SqlSinkConfig config, EventStream stream) {
        this.session = session;
        this.server = session.server();
        this.config = config;
        this.origin = stream.origin();
        this.designer = new TableDesigner(server.columnTypes(session.handle()), stream, config.latest());
        this.ddl = server.tableDdl(session.handle());
        this.records = new OwnedTables(session);
    }

    TableDesigner designer() {
        return designer;
    }

    OwnedTables records() {
        return records;
    }

    TableName target(TableSchema schema) {
        TableName wanted = config.target(schema);
        ColumnTypes types = designer.types();
        if (types.isSystemSchema(wanted.schema()) || wanted.schema().equals(LiveMapping.OWN_SCHEMA)) {
            throw Failure.needsPerson(
                    server + " cannot have " + schema.table() + " in the schema " + wanted.schema()
                            + ", which is not for users' tables. Name another in the sink's schema, such as \"mirror_{schema}\".");
        }
        return new TableName(types.legalName(wanted.schema()), types.legalName(wanted.name()));
    }

    /** The table's record, if it exists in the sink. Throws if it is not this sink's to write. Changes nothing. */
    Optional<Owned> existing(TableSchema schema) {
        TableName name = target(schema);
        // A table is recorded before it is made, so it is looked for first.
        Optional<TableDdl.Found> found = ddl.find(name);
        Optional<Owned> record = records.find(name);
        if (found.isEmpty()) {
            return Optional.empty();
        }
        if (record.isEmpty() || !found.get().marked()) {
            throw Failure.needsPerson(
                    server + " has a table " + name + " that Relay did not make"
                            + (record.isEmpty() ? "" : ", or whose comment no longer says \"" + TableDdl.MARK + "\"")
                            + ", and Relay writes only to its own. Rename or drop it, or give the sink another url, schema or table.");
        }
        requireOwn(record.get(), schema);
        return record;
    }

    private void requireOwn(Owned table, TableSchema schema) {
        Origin owner = table.owner();
        if (!owner.capture().equals(origin.capture())) {
            throw Failure.needsPerson(server + " already has the table " + table.name() + " for the pipeline "
                    + owner.pipeline() + (owner.pipeline().equals(origin.pipeline()) ? " of another staging" : "")
                    + ". Give this sink another url, schema or table. If that pipeline is gone, have its tables taken"
                    + " over by running there: UPDATE relay_mirror.tables SET capture = '" + origin.capture()
                    + "', generation = 0 WHERE capture = '" + owner.capture() + "'");
        }
        if (!table.source().equals(schema.table().toString()) && owner.generation() == origin.generation()) {
            throw shared(table.name(), table.source(), schema.table());
        }
        if (schema.isLog() && !ids(designer.follow(table.layout(), schema)).equals(ids(table.layout()))) {
            throw Failure.needsPerson(server + " has the table " + table.name() + " with the key ("
                    + String.join(", ", table.layout().key()) + "), and this sink needs ("
                    + String.join(", ", designer.key(schema))
                    + "). Rename or drop that table, or name another in the sink's table.");
        }
    }

    private static List<Integer> ids(TargetTable table) {
        return table.keyColumns().stream().map(TargetColumn::id).toList();
    }

    Failure shared(TableName target, String one, TableName other) {
        return Failure.needsPerson(server + " would have the rows of both " + one + " and " + other + " in " + target
                + ". Put {schema} and {table} in the sink's schema or table, or drop that table if the first is gone.");
    }

    /**
     * Makes the table if it is missing, has it follow the schema unless it has had newer events, and then lets the caller
     * change it further. Outside any transaction.
     *
     * @param position that of the event whose schema this is; {@link Position#START} changes no table that has had events
     * @param guard runs first under the lock, and throws if this process may no longer write
     * @param repair has a mirror's table compared with its source
     */
    Owned prepare(
            TableSchema schema,
            Position position,
            UnaryOperator<TargetTable> change,
            Runnable guard,
            Consumer<TableName> repair)
            throws SQLException {
        Runnable repairIfMirror = schema.isLog() ? () -> {} : () -> repair.accept(schema.table());
        return session.alone(() -> {
            guard.run();
            records.create();
            TableName name = target(schema);
            Optional<Owned> existing = existing(schema);
            if (existing.isPresent()) {
                // A change that was cut short comes first, and whatever someone has dropped is made again.
                apply(existing.get(), repairIfMirror);
            }
            // The rows are gone, or are an earlier setup's, and a first copy would not remove those deleted since.
            if (records.find(name).filter(old -> old.owner().equals(origin)).isPresent() != existing.isPresent()) {
                repairIfMirror.run();
            }
            Owned planned =
                    session.handle().inTransaction(unused -> plan(schema, position, change, existing.isPresent()));
            return planned.former() == null ? planned : apply(planned, repairIfMirror);
        });
    }

    /** The record changes before the table does, so that no batch that was made for the former layout commits after it. */
    private Owned plan(TableSchema schema, Position position, UnaryOperator<TargetTable> change, boolean exists) {
        TableName name = target(schema);
        Optional<Owned> record = records.lock(name);
        Optional<Owned> own = record.filter(found -> exists && found.owner().equals(origin));
        TargetTable before = exists ? record.orElseThrow().layout() : TargetTable.NONE;
        Position reached = own.map(Owned::position).orElse(Position.START);
        TargetTable followed = reached.isPast(position) ? before : designer.follow(before, schema);
        TargetTable after = change.apply(followed);
        if (own.isPresent() && after.equals(before)) {
            return own.get();
        }
        if (exists) {
            refuseOthersColumns(name, before, after);
        }
        Owned planned = new Owned(
                name,
                schema.table().toString(),
                origin,
                record.map(Owned::version).orElse(0L) + 1,
                followed.equals(before) ? reached : position,
                after,
                before);
        records.save(planned);
        return planned;
    }

    private void refuseOthersColumns(TableName name, TargetTable before, TargetTable after) {
        ColumnTypes types = designer.types();
        String taken = ddl.find(name).orElseThrow().columns().stream()
                .filter(found ->
                        before.columns().stream().noneMatch(own -> own.sqlName().equals(found)))
                .filter(found -> after.columns().stream()
                        .anyMatch(own -> types.folded(own.sqlName()).equals(types.folded(found))))
                .map(Sql::identifier)
                .collect(joining(", "));
        if (!taken.isEmpty()) {
            throw Failure.needsPerson(server + " has a column " + taken + " in " + name
                    + " that Relay did not make, and the source now has one of that name. Rename or drop it there.");
        }
    }

    private Owned apply(Owned table, Runnable repair) throws SQLException {
        TargetTable result = new TableAlteration(session, designer, table, repair).run(ddl.find(table.name()));
        if (table.former() != null) {
            records.save(table.applied(result));
        }
        return table.applied(result);
    }
}
