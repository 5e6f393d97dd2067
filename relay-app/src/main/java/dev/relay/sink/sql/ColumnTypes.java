package dev.relay.sink.sql;

import dev.relay.postgres.PgType;
import java.util.List;

/** One server's choice of names and types for the source's columns. */
sealed interface ColumnTypes permits PostgresColumnTypes, MySqlColumnTypes {
    /**
     * The source's own type, or the nearest that loses nothing.
     *
     * @param keyLength how many columns the key has, or 0 if this is not one of them
     * @param others the table's columns so far, with which it shares the room in a row
     */
    ColumnStorage storage(PgType type, int keyLength, List<TargetColumn> others);

    /** The next type for a column that has met a value which it cannot hold. The last holds any. */
    ColumnStorage wider(ColumnStorage storage, int keyLength);

    /** The nearest name that a schema, table or column can have, with room for a short suffix if it had to be cut. */
    String legalName(String name);

    /** Equal for two names that no table can have both of. */
    String folded(String columnName);

    boolean isSystemColumn(String name);

    boolean isSystemSchema(String name);
}
