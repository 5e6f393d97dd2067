package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.encoding.RowEncoder;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.TableName;
import dev.relay.sink.sql.OwnedTables.Owned;
import dev.relay.sink.sql.OwnedTables.Position;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** What setup, doctor, status and peek do with the tables for PostgreSQL's rows. */
record TypedTables(SqlSinkConfig config, EventStream stream) {
    private List<TableSchema> among(List<TableSchema> tables) {
        TableSchema log = stream.log();
        return log != null
                ? List.of(log)
                : tables.stream().filter(table -> !table.isCollection()).toList();
    }

    /** A sink's {@code where} may keep a whole table from it, so what is wrong with one table is then only a warning. */
    void check(SqlSession session, List<TableSchema> tables, Findings findings) {
        TableKeeper keeper = new TableKeeper(session, config, stream);
        Map<TableName, TableName> sources = new HashMap<>();
        Findings found = new Findings();
        for (TableSchema table : among(tables)) {
            try {
                TableName target = keeper.target(table);
                TableName other = sources.putIfAbsent(target, table.table());
                if (other != null) {
                    throw keeper.shared(target, other.toString(), table.table());
                }
                session.call(() -> keeper.existing(table));
            } catch (Failure failure) {
                if (failure.kind() != Failure.Kind.NEEDS_PERSON) {
                    throw failure;
                }
                found.problem(failure.text());
            }
        }
        found.problems().forEach(isFiltered() ? findings::warning : findings::problem);
        session.check(sources.keySet().stream().map(TableName::schema));
    }

    private boolean isFiltered() {
        return stream.isMirror() && config.where() != null;
    }

    /** So that a table with no rows exists too. Workers make those that come later. */
    void create(List<TableSchema> tables, Consumer<TableName> repair) {
        if (isFiltered() || among(tables).isEmpty()) {
            return;
        }
        try (SqlSession session = config.connect()) {
            TableKeeper keeper = new TableKeeper(session, config, stream);
            Runnable guard = () -> session.server()
                    .refuseSource(session.handle(), stream.origin().capture());
            for (TableSchema table : among(tables)) {
                Position position = table.isLog() ? new Position(table.version(), 0) : Position.START;
                session.call(() -> keeper.prepare(table, position, layout -> layout, guard, repair));
            }
        }
    }

    /** The columns that an analyst would not find where, or as, they expect. */
    List<String> notes(SqlSession session) {
        List<String> notes = new ArrayList<>();
        ColumnTypes types = session.server().columnTypes(session.handle());
        for (Owned table : new OwnedTables(session).of(stream.origin())) {
            for (TargetColumn column : table.layout().columns()) {
                String subject = "the column " + column.name() + " of " + table.source();
                if (!column.name().equals(column.sqlName())) {
                    notes.add(subject + " is called " + column.sqlName() + ", since its own name is not allowed.");
                }
                if (column.storage().length() > 0
                        && !table.layout().key().contains(column.name())
                        && types.storage(column.type(), 0, List.of()).length() == 0) {
                    notes.add(subject + " is " + column.storage().declaration()
                            + ", since it has had a value that no other type holds, such as NaN or infinity.");
                }
            }
        }
        return notes;
    }

    /** Values are as {@code to_jsonb} gives them. Their types depend on the table at the time of writing. */
    String preview(ChangeEvent event) {
        ObjectNode line = JsonNodeFactory.instance
                .objectNode()
                .put("sink", config.name())
                .put("table", config.target(event.schema()).toString());
        if (event.op() == ChangeEvent.Op.TRUNCATE) {
            return line.put("empty", true).toString();
        }
        TableSchema schema = event.schema();
        if (!schema.isLog() && event.key().equals(TableSchema.NO_ROW)) {
            ArrayNode columns = line.putArray("columns");
            schema.columns().forEach(column -> columns.add(column.name()));
            return line.toString();
        }
        Row row = event.after();
        if (row == null || event.tombstone()) {
            String key =
                    schema.isLog() ? new String(requireNonNull(row).object(schema.keyColumns()), UTF_8) : event.key();
            return line.putRawValue("delete", new RawValue(key)).toString();
        }
        if (schema.isLog() && row.inputs(config.latest() ? schema.keyColumns() : schema.idColumns()) == null) {
            return line.put("key", event.parkingKey())
                    .put("dead_letter", TableBatch.NULL_KEY)
                    .toString();
        }
        return line.putRawValue("replace", new RawValue(new String(new RowEncoder().encode(event), UTF_8)))
                .toString();
    }
}
