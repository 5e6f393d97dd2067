package dev.relay.sink.sql;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/**
 * DDL for MySQL and MariaDB. A key that has outgrown an index entry becomes a unique hash in an invisible column, beside
 * an index on the start of each of its columns.
 */
record MySqlTableDdl(SqlServer server, Handle handle) implements TableDdl {
    /** The invisible column, and its index. */
    static final String KEY_HASH = "_relay_key";

    static final String KEY_PREFIXES = "_relay_key_prefixes";

    /** Shorter than a key's VARCHAR, since only a column that is indexed by a prefix can become LONGTEXT. */
    private static final int LONGEST_PREFIX = 255;

    static boolean hasHashedKey(TargetTable table) {
        return table.keyColumns().stream().anyMatch(column -> column.storage().length() == ColumnStorage.UNLIMITED);
    }

    @Override
    public Optional<Found> find(TableName table) {
        return catalog("table_comment", "tables", table).stream().findAny().map(comment -> {
            Set<String> columns = catalog("column_name", "columns", table);
            Set<String> indexes = catalog("index_name", "statistics", table);
            List<String> keyDrops = new ArrayList<>();
            if (indexes.contains("PRIMARY")) {
                keyDrops.add("DROP PRIMARY KEY");
            }
            if (columns.contains(KEY_HASH)) {
                keyDrops.add("DROP " + KEY_HASH + ", DROP KEY " + KEY_PREFIXES);
            }
            return new Found(comment.contains(MARK), columns, indexes, keyDrops);
        });
    }

    private Set<String> catalog(String column, String view, TableName table) {
        return handle.select(
                        "select " + column + " from information_schema." + view
                                + " where table_schema = ? and table_name = ?",
                        table.schema(),
                        table.name())
                .mapTo(String.class)
                .set();
    }

    @Override
    public List<String> create(TableName table, List<String> parts) {
        return List.of(
                "CREATE SCHEMA IF NOT EXISTS " + server.dialect().quote(table.schema()),
                "CREATE TABLE " + server.sql(table) + " (" + String.join(", ", parts) + ")" + server.tableOptions()
                        + " COMMENT '" + MARK + "'");
    }

    @Override
    public List<String> key(TargetTable table) {
        List<TargetColumn> key = table.keyColumns();
        if (!hasHashedKey(table)) {
            return List.of("PRIMARY KEY (" + server.sql(key) + ")");
        }
        String hashes = key.stream()
                .map(column -> "SHA2(" + server.sql(column) + ", 256)")
                .collect(joining(", "));
        return List.of(
                KEY_HASH + " VARCHAR(64) AS (SHA2(CONCAT(" + hashes
                        + "), 256)) STORED /*M! INVISIBLE */ /*!80023 INVISIBLE */",
                "UNIQUE KEY " + KEY_HASH + " (" + KEY_HASH + ")",
                "KEY " + KEY_PREFIXES + " " + prefixes(key));
    }

    private String prefixes(List<TargetColumn> columns) {
        int share = Math.min(LONGEST_PREFIX, MySqlColumnTypes.KEY_CHARACTERS / columns.size());
        return columns.stream()
                .map(column -> server.sql(column) + (column.storage().length() > share ? "(" + share + ")" : ""))
                .collect(joining(", ", "(", ")"));
    }

    @Override
    public String retype(TargetColumn before, TargetColumn after, boolean inKey) {
        return "MODIFY " + server.sql(after) + " " + after.storage().declaration();
    }

    @Override
    public String createIndex(String name, TableName table, List<TargetColumn> columns) {
        return "CREATE INDEX " + name + " ON " + server.sql(table) + " " + prefixes(columns);
    }
}
