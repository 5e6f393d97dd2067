package dev.relay.source.tables;

import dev.relay.config.MaskKey;
import dev.relay.config.TablesSource;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.Tuple;
import dev.relay.staging.TableSchemas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the schemas of a primary's tables, from its catalog or from the stream. One thread. */
final class Formats {
    /** An enum is loaded again when the catalog has other labels for it. */
    private record Declared(long type, int modifier, Map<Long, String> labels) {}

    private final Database primary;
    private final TableSchemas schemas;
    private final SourceEncoding encoding;
    private final @Nullable MaskKey maskKey;
    private final String cluster;
    private final String database;
    private final Map<Declared, PgType> types = new HashMap<>();

    /** The server's own {@code cluster_name} counts only once: collections and topics are named after it. */
    Formats(Database primary, TablesSource config, TableSchemas schemas) {
        this.primary = primary;
        this.schemas = schemas;
        this.maskKey = config.maskKey();
        this.encoding = SourceEncoding.of(primary);
        this.database = primary.one("select current_database()", String.class);
        this.cluster = Optional.ofNullable(config.clusterName())
                .or(schemas::cluster)
                .orElseGet(() -> primary.one(
                        "select coalesce(nullif(current_setting('cluster_name'), ''), current_database())",
                        String.class));
    }

    SourceEncoding encoding() {
        return encoding;
    }

    @Nullable
    MaskKey maskKey() {
        return maskKey;
    }

    /** Masks a tuple that starts with the columns of the table's schema. */
    UnaryOperator<Tuple> masksOf(SourceTable table) {
        if (table.rules() == null) {
            return UnaryOperator.identity();
        }
        TableSchema schema = of(table);
        return new Projection(schema.columns().stream().map(Column::name).toList(), schema, maskKey);
    }

    /** Stores the schema in staging, for the changes to name. */
    RowFormat rows(TableSchema schema) {
        return new RowFormat(schema, schemas::idOf);
    }

    RowFormat rowsOf(SourceTable table) {
        return rows(of(table));
    }

    /** For a table that is gone. Empty if no row of it was ever staged. */
    Optional<RowFormat> lastRowsOf(TableName table) {
        return schemas.last(table).map(this::rows);
    }

    /** For rows as sinks should hold them, with the generated columns that delivery adds to a staged row. */
    RowFormat wholeRowsOf(SourceTable table) {
        TableSchema schema = of(table);
        return new RowFormat(schema, schemas::idOf, schema.columns());
    }

    /** As the sinks see it. */
    TableSchema of(SourceTable table) {
        TableSchema whole = schema(
                table.name(),
                table.oid(),
                table.attributes().stream().map(attribute -> column(attribute)).toList(),
                table.key());
        return table.rules() == null ? whole : Projection.schema(whole, table.rules());
    }

    /** The message is as of the change, and the table as of now. Only the table has the key's order, a key under FULL, computed columns, NOT NULL and defaults. */
    TableSchema of(Message.Relation relation, @Nullable SourceTable table) {
        List<Column> columns = new ArrayList<>(relation.attributes().stream()
                .map(attribute -> column(attribute, table))
                .toList());
        List<String> names = columns.stream().map(Column::name).toList();
        List<String> flagged = relation.attributes().stream()
                .filter(Message.Attribute::identifies)
                .map(Message.Attribute::name)
                .toList();
        List<String> declared = table == null ? List.of() : table.key();
        // Rows can be inserted while a table is between two keys, and none is flagged then.
        List<String> key = relation.fullIdentity() || flagged.isEmpty()
                ? (names.containsAll(declared) ? declared : List.of())
                : Set.copyOf(flagged).equals(Set.copyOf(declared)) ? declared : flagged;
        if (table != null) {
            table.attributes().stream()
                    .filter(attribute -> attribute.computed() && !names.contains(attribute.name()))
                    .forEach(attribute -> columns.add(column(attribute)));
        }
        return schema(
                table != null && table.oid() != relation.oid() ? table.name() : relation.table(),
                table == null ? relation.oid() : table.oid(),
                columns,
                key);
    }

    private TableSchema schema(TableName table, long oid, List<Column> columns, List<String> key) {
        return new TableSchema(
                cluster,
                database,
                table,
                oid,
                List.copyOf(columns),
                key.isEmpty() ? List.of(TableSchema.ROW_KEY) : key);
    }

    private Column column(Message.Attribute sent, @Nullable SourceTable table) {
        Optional<SourceTable.Attribute> now = Stream.ofNullable(table)
                .flatMap(present -> present.attributes().stream())
                .filter(attribute -> attribute.name().equals(sent.name()))
                .findAny();
        Map<Long, String> labels = now.map(SourceTable.Attribute::labels).orElse(Map.of());
        return Column.of(sent.name(), 1, type(new Declared(sent.type(), sent.modifier(), labels)), false)
                .withNotNull(now.filter(SourceTable.Attribute::notNull).isPresent())
                .withDefault(now.filter(attribute -> attribute.hasType(sent.type()))
                        .map(SourceTable.Attribute::defaultSql)
                        .orElse(null));
    }

    private Column column(SourceTable.Attribute attribute) {
        PgType type = type(new Declared(attribute.type(), attribute.modifier(), attribute.labels()));
        return Column.of(attribute.name(), 1, type, attribute.computed())
                .withNotNull(attribute.notNull())
                .withDefault(attribute.defaultSql());
    }

    private PgType type(Declared declared) {
        return types.computeIfAbsent(
                declared, unused -> primary.query(handle -> PgType.load(handle, declared.type(), declared.modifier())));
    }
}
