package dev.relay.sink.sql;

import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one typed table, many at a time. A row has a value for each of the layout's columns, and values are
 * spelled as their {@link ColumnStorage} encodes them.
 */
sealed interface RowStore permits PostgresRowStore, MySqlRowStore {
    /** The bulk load. It fails if the table has one of the keys. */
    void insert(List<@Nullable String[]> rows) throws SQLException;

    /** No two of the rows have one key. */
    void upsert(List<@Nullable String[]> rows) throws SQLException;

    /** Deletes the rows that have these values in these columns. */
    void delete(List<TargetColumn> columns, List<List<String>> keys) throws SQLException;

    /** Gives those rows that the table has, in any order. */
    void read(List<List<String>> keys, Consumer<@Nullable String[]> rows) throws SQLException;

    /** Gives all keys, some thousands at a time. No transaction is open meanwhile. */
    void keys(Consumer<List<List<String>>> pages) throws SQLException;
}
