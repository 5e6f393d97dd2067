package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.bson.BsonBinary;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Rows go by multi-row INSERT, and keys in lists for IN. */
record MySqlRowStore(SqlServer server, Connection connection, TableName name, TargetTable table, LargeValues large)
        implements RowStore {
    private static final int PAGE = 5_000;

    /** From 1,000 values, MariaDB turns a list into a join, and may then scan the table. */
    private static final int LIST_VALUES = 900;

    private static final int LIST_CHARACTERS = 128 << 10;

    @Override
    public void insert(List<@Nullable String[]> rows) throws SQLException {
        List<TargetColumn> columns = table.columns();
        List<@Nullable BsonValue[]> values = new ArrayList<>(rows.size());
        for (@Nullable String[] row : rows) {
            @Nullable BsonValue[] cells = new BsonValue[row.length];
            Arrays.setAll(cells, column -> row[column] == null ? null : cell(columns.get(column), row[column]));
            values.add(cells);
        }
        new InsertLoad(connection, server.dialect(), server.sql(name), server.sql(columns), large).write(values);
    }

    private static BsonValue cell(TargetColumn column, String value) {
        return column.storage().form() == ValueForm.BYTES
                ? new BsonBinary(HexFormat.of().parseHex(value))
                : new BsonString(value);
    }

    /** REPLACE and ON DUPLICATE KEY would overwrite another row, if it met this one in a unique index of the user's. */
    @Override
    public void upsert(List<@Nullable String[]> rows) throws SQLException {
        List<TargetColumn> key = table.keyColumns();
        int[] places = key.stream().mapToInt(table.columns()::indexOf).toArray();
        List<List<String>> keys = rows.stream()
                .map(row -> Arrays.stream(places)
                        .mapToObj(place -> requireNonNull(row[place]))
                        .toList())
                .toList();
        // The rows come back at once, so a user's foreign key must neither refuse their delete nor cascade it.
        Sql.execute(connection, "SET foreign_key_checks = 0");
        try {
            delete(key, keys);
        } finally {
            if (!connection.isClosed()) {
                Sql.execute(connection, "SET foreign_key_checks = 1");
            }
        }
        insert(rows);
    }

    /** A scan, which the optimizer prefers on a small table, would wait for the rows of other workers. */
    @Override
    public void delete(List<TargetColumn> columns, List<List<String>> keys) throws SQLException {
        String from = server.sql(name) + (columns.equals(table.keyColumns()) ? byKey() : "");
        for (String condition : conditions(columns, keys)) {
            Sql.execute(connection, "DELETE " + server.sql(name) + " FROM " + from + " WHERE " + condition);
        }
    }

    private String byKey() {
        return " FORCE INDEX (" + (MySqlTableDdl.hasHashedKey(table) ? MySqlTableDdl.KEY_PREFIXES : "PRIMARY") + ")";
    }

    @Override
    public void read(List<List<String>> keys, Consumer<@Nullable String[]> rows) throws SQLException {
        for (String condition : conditions(table.keyColumns(), keys)) {
            select(table.columns(), byKey() + " WHERE " + condition, rows);
        }
    }

    /** A hashed key's own columns are sorted only by their starts, so its pages go by the hash. */
    @Override
    public void keys(Consumer<List<List<String>>> pages) throws SQLException {
        List<TargetColumn> key = table.keyColumns();
        List<TargetColumn> read = new ArrayList<>(key);
        if (MySqlTableDdl.hasHashedKey(table)) {
            read.add(new TargetColumn(
                    0, "", MySqlTableDdl.KEY_HASH, PgType.TEXT, false, ColumnStorage.typed("", ValueForm.TEXT)));
        }
        int from = read.size() > key.size() ? key.size() : 0;
        List<TargetColumn> order = read.subList(from, read.size());
        for (String after = ""; ; ) {
            List<List<String>> page = new ArrayList<>();
            select(
                    read,
                    after + " ORDER BY " + server.sql(order) + " LIMIT " + PAGE,
                    row -> page.add(
                            Arrays.stream(row).map(Objects::requireNonNull).toList()));
            if (page.isEmpty()) {
                return;
            }
            pages.accept(page.stream().map(row -> row.subList(0, key.size())).toList());
            after = " WHERE " + isAfter(order, page.get(page.size() - 1).subList(from, read.size()));
        }
    }

    /** Neither server uses an index for a comparison of rows. */
    private String isAfter(List<TargetColumn> columns, List<String> values) {
        String column = server.sql(columns.get(0));
        String value = literal(columns.get(0), values.get(0));
        return column + " > " + value
                + (columns.size() == 1
                        ? ""
                        : " OR " + column + " = " + value + " AND ("
                                + isAfter(columns.subList(1, columns.size()), values.subList(1, values.size())) + ")");
    }

    private void select(List<TargetColumn> columns, String rest, Consumer<@Nullable String[]> rows)
            throws SQLException {
        // The driver would spell a date or a boolean in a way of its own.
        String texts = columns.stream()
                .map(column -> isSpelledByServer(column) ? "CONCAT(" + server.sql(column) + ")" : server.sql(column))
                .collect(joining(", "));
        try (Statement select = connection.createStatement()) {
            select.setEscapeProcessing(false);
            ResultSet found = select.executeQuery("SELECT " + texts + " FROM " + server.sql(name) + rest);
            while (found.next()) {
                @Nullable String[] row = new String[columns.size()];
                for (int column = 0; column < row.length; column++) {
                    if (columns.get(column).storage().form() == ValueForm.BYTES) {
                        byte[] bytes = found.getBytes(column + 1);
                        row[column] = bytes == null ? null : HexFormat.of().formatHex(bytes);
                    } else {
                        row[column] = found.getString(column + 1);
                    }
                }
                rows.accept(row);
            }
        }
    }

    private static boolean isSpelledByServer(TargetColumn column) {
        return switch (column.storage().form()) {
            case BOOLEAN, DATE, DATETIME, TIME -> true;
            default -> false;
        };
    }

    /** A key that its columns cannot hold is in no row, and the server would take it for another. */
    private List<String> conditions(List<TargetColumn> columns, List<List<String>> keys) {
        List<String> conditions = new ArrayList<>();
        String start = "(" + server.sql(columns) + ") IN (";
        StringJoiner list = new StringJoiner(",", start, ")");
        int values = 0;
        for (List<String> key : keys) {
            if (IntStream.range(0, key.size())
                    .allMatch(at -> columns.get(at).storage().holds(key.get(at)))) {
                list.add(IntStream.range(0, key.size())
                        .mapToObj(at -> literal(columns.get(at), key.get(at)))
                        .collect(joining(",", "(", ")")));
                values += key.size();
            }
            if (values >= LIST_VALUES || list.length() > LIST_CHARACTERS) {
                conditions.add(list.toString());
                list = new StringJoiner(",", start, ")");
                values = 0;
            }
        }
        if (values > 0) {
            conditions.add(list.toString());
        }
        return conditions;
    }

    /** A number and a text are compared as doubles, so numbers go without quotes. {@code holds} has checked their digits. */
    private String literal(TargetColumn column, String value) {
        ColumnStorage storage = column.storage();
        return storage.length() == 0 && (storage.form() == ValueForm.INTEGER || storage.form() == ValueForm.DECIMAL)
                ? value
                : server.dialect().literal(cell(column, value));
    }
}
