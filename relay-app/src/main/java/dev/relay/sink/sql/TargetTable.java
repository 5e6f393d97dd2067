package dev.relay.sink.sql;

import dev.relay.event.TableSchema;
import dev.relay.postgres.PgType;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The columns and key of a table that Relay has made in the sink, which stores this record as JSON.
 *
 * @param key the names of the primary key's columns
 * @param index the names of a log's key columns, once its events have had to be found by them
 */
record TargetTable(List<TargetColumn> columns, List<String> key, List<String> index) {
    /** What a table was before it was created. */
    static final TargetTable NONE = new TargetTable(List.of(), List.of(), List.of());

    Optional<TargetColumn> column(String name) {
        return columns.stream().filter(column -> column.name().equals(name)).findAny();
    }

    Optional<TargetColumn> column(int id) {
        return columns.stream().filter(column -> column.id() == id).findAny();
    }

    List<TargetColumn> named(List<String> names) {
        return names.stream().map(name -> column(name).orElseThrow()).toList();
    }

    List<TargetColumn> keyColumns() {
        return named(key);
    }

    /** The columns that are not among these of the server's. */
    List<TargetColumn> lacking(Set<String> sqlNames) {
        return columns.stream()
                .filter(column -> !sqlNames.contains(column.sqlName()))
                .toList();
    }

    TargetTable withColumn(TargetColumn changed) {
        return new TargetTable(
                columns.stream()
                        .map(column -> column.id() == changed.id() ? changed : column)
                        .toList(),
                key,
                index);
    }

    /** Whether a mirror's changes under this schema spell their keys as the table does. */
    boolean hasKeyOf(TableSchema schema) {
        return key.equals(schema.key())
                && keyColumns().stream()
                        .allMatch(own -> schema.column(own.name())
                                .map(column -> PgType.spellAlike(
                                        column.type().oid(), own.type().oid()))
                                .orElse(true));
    }

    /** Whether the rows of a mirrored table keep their keys when it changes from that to this. */
    boolean keepsKeysOf(TargetTable former) {
        return key.equals(former.key)
                && keyColumns().stream()
                        .allMatch(own -> PgType.spellAlike(
                                own.type().oid(),
                                former.column(own.name()).orElseThrow().type().oid()));
    }
}
