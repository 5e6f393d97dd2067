package dev.relay.event;

import dev.relay.config.Enrichment;
import dev.relay.config.NamePattern;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;

/**
 * A mirrored PostgreSQL table's columns, at the time of a change. Staging stores this record as JSON.
 *
 * @param cluster what sinks call the primary
 * @param key in key order. A table without one has {@link #ROW_KEY}, which is not among its columns.
 * @param oid the table's on the primary, which a rename keeps and a table that takes over its name does not have. It is
 *     0 for a MongoDB collection, and in a layout that was stored in format 1.
 */
public record Layout(
        String cluster, String database, TableName table, long oid, List<Column> columns, List<String> key) {
    /** Text that tells a keyless table's rows apart: a hash of the row, and its number among equal rows. */
    public static final String ROW_KEY = "_relay_row";

    /** A MongoDB collection's has no columns. */
    public static Layout ofCollection(TableName name) {
        return new Layout("", name.schema(), name, 0, List.of(), List.of("_id"));
    }

    /** Whether the enrichment is meant for this table, and finds the columns that it matches. */
    public boolean isEnrichedBy(Enrichment enrichment) {
        NamePattern wanted = enrichment.table();
        return (wanted == null || wanted.matches(table))
                && enrichment.match().keySet().stream()
                        .allMatch(name -> Column.find(columns, name).isPresent());
    }

    public boolean keyless() {
        return key.equals(List.of(ROW_KEY));
    }

    public Optional<Column> column(String name) {
        return columns.stream().filter(column -> column.name().equals(name)).findAny();
    }
}
