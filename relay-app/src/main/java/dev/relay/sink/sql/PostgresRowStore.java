package dev.relay.sink.sql;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** New rows go by COPY. Every other step is one statement, which gets each column's values as an array of text. */
record PostgresRowStore(Connection connection, TableName name, TargetTable table) implements RowStore {
    private static final int PAGE = 5_000;

    @Override
    public void insert(List<@Nullable String[]> rows) throws SQLException {
        List<@Nullable BsonValue[]> values = new ArrayList<>(rows.size());
        for (@Nullable String[] row : rows) {
            @Nullable BsonValue[] cells = new BsonValue[row.length];
            Arrays.setAll(cells, column -> row[column] == null ? null : new BsonString(row[column]));
            values.add(cells);
        }
        new CopyLoad(connection, name.sql(), names(table.columns())).write(values);
    }

    /** The key is set too, since 1.0 and 1.00 are one key with two spellings. */
    @Override
    public void upsert(List<@Nullable String[]> rows) throws SQLException {
        List<TargetColumn> columns = table.columns();
        String sql = "INSERT INTO %s (%s) SELECT %s FROM %s ON CONFLICT (%s) DO UPDATE SET %s"
                .formatted(
                        name.sql(),
                        names(columns),
                        each(columns, ", ", (column, given) -> given),
                        given(columns),
                        names(table.keyColumns()),
                        each(columns, ", ", (column, given) -> column + " = excluded." + column));
        try (PreparedStatement upsert = prepare(sql, columns.size(), rows)) {
            upsert.executeUpdate();
        }
    }

    @Override
    public void delete(List<TargetColumn> columns, List<List<String>> keys) throws SQLException {
        String sql = "DELETE FROM " + name.sql() + " t USING " + given(columns) + " WHERE " + matches(columns);
        try (PreparedStatement delete = prepare(sql, columns.size(), arrays(keys))) {
            delete.executeUpdate();
        }
    }

    /**
     * When a key changes from 1.0 to 1.00, the delete of the one may come after the other has been written, by another
     * worker. So keys must be spelled alike too.
     */
    private static String matches(List<TargetColumn> key) {
        return each(key, " AND ", (column, given) -> "t." + column + " = " + given)
                + (key.stream().allMatch(column -> column.type().kind() == PgType.Kind.INTEGER)
                        ? ""
                        : " AND "
                                + each(
                                        key,
                                        " AND ",
                                        (column, given) -> "t." + column + "::text = " + given + "::text"));
    }

    @Override
    public void read(List<List<String>> keys, Consumer<@Nullable String[]> rows) throws SQLException {
        List<TargetColumn> key = table.keyColumns();
        String sql = "SELECT %s FROM %s JOIN %s t ON %s"
                .formatted(texts(table.columns()), given(key), name.sql(), matches(key));
        try (PreparedStatement select = prepare(sql, key.size(), arrays(keys))) {
            ResultSet found = select.executeQuery();
            while (found.next()) {
                @Nullable String[] row = new String[table.columns().size()];
                for (int column = 0; column < row.length; column++) {
                    row[column] = found.getString(column + 1);
                }
                rows.accept(row);
            }
        }
    }

    @Override
    public void keys(Consumer<List<List<String>>> pages) throws SQLException {
        List<TargetColumn> key = table.keyColumns();
        String order = each(key, ", ", (column, given) -> "t." + column);
        for (String after = ""; ; ) {
            List<List<String>> page = Sql.rows(
                            connection,
                            "SELECT %s FROM %s t%s ORDER BY %s LIMIT %d"
                                    .formatted(texts(key), name.sql(), after, order, PAGE))
                    .stream()
                    .map(row -> row.stream().map(Objects::requireNonNull).toList())
                    .toList();
            if (page.isEmpty()) {
                return;
            }
            pages.accept(page);
            List<String> last = page.get(page.size() - 1);
            after = IntStream.range(0, key.size())
                    .mapToObj(index -> Sql.literal(last.get(index)) + "::"
                            + key.get(index).storage().cast())
                    .collect(joining(", ", " WHERE (" + order + ") > (", ")"));
        }
    }

    /** The text of the types' output functions, as in the stream, which a cast does not always give. */
    private static String texts(List<TargetColumn> columns) {
        return each(
                columns,
                ", ",
                (column, given) -> "CASE WHEN t." + column + " IS NOT NULL THEN format('%s', t." + column + ") END");
    }

    private static String names(List<TargetColumn> columns) {
        return each(columns, ", ", (column, given) -> column);
    }

    /** The parameters, as a table. */
    private static String given(List<TargetColumn> columns) {
        return "unnest(" + String.join(", ", Collections.nCopies(columns.size(), "?::text[]")) + ") given "
                + IntStream.range(0, columns.size())
                        .mapToObj(index -> "v" + index)
                        .collect(joining(", ", "(", ")"));
    }

    /** Joins a part for each column, which is made from its name and its value in {@link #given}. */
    private static String each(List<TargetColumn> columns, String separator, BiFunction<String, String, String> part) {
        return IntStream.range(0, columns.size())
                .mapToObj(index -> part.apply(
                        Sql.identifier(columns.get(index).sqlName()),
                        "given.v" + index + "::" + columns.get(index).storage().cast()))
                .collect(joining(separator));
    }

    private static List<@Nullable String[]> arrays(List<List<String>> keys) {
        List<@Nullable String[]> rows = new ArrayList<>(keys.size());
        keys.forEach(key -> rows.add(key.toArray(new String[0])));
        return rows;
    }

    private PreparedStatement prepare(String sql, int width, List<@Nullable String[]> rows) throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        for (int column = 0; column < width; column++) {
            @Nullable String[] values = new String[rows.size()];
            for (int row = 0; row < values.length; row++) {
                values[row] = rows.get(row)[column];
            }
            statement.setObject(column + 1, values);
        }
        return statement;
    }
}
