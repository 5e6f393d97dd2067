package dev.relay.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;
import org.jdbi.v3.core.result.ResultIterable;
import org.jdbi.v3.core.statement.Query;
import org.jdbi.v3.core.statement.SqlStatement;
import org.jspecify.annotations.Nullable;

/**
 * Runs single statements, whose errors leave as failures. Each argument fills a {@code ?}, a {@link TableName} fills two,
 * and a map fills each {@code :name}. A row's type is that of its first column, or a record of all of them.
 */
public interface Queries {
    /** Makes a value of the current row. */
    interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    /** Work with an equal {@code caller} is expected to take about as long as it did before. */
    <T> T query(Object caller, HandleCallback<T, SQLException> work);

    /** Runs statements without parameters. Several in one string make one transaction. */
    void execute(String sql);

    /** Returns how many rows were changed. */
    default int update(String sql, @Nullable Object... arguments) {
        return query(sql, handle -> bind(handle.createUpdate(sql), arguments).execute());
    }

    default <T> List<T> list(String sql, RowReader<T> reader, @Nullable Object... arguments) {
        return query(
                sql,
                handle -> select(handle, sql, arguments)
                        .map((row, context) -> reader.read(row))
                        .list());
    }

    default <T> List<T> list(String sql, Class<T> type, @Nullable Object... arguments) {
        return query(sql, handle -> rows(select(handle, sql, arguments), type).list());
    }

    default <T> Optional<T> find(String sql, RowReader<T> reader, @Nullable Object... arguments) {
        return list(sql, reader, arguments).stream().findFirst();
    }

    /** Empty if there is no row, or its value is NULL. */
    default <T> Optional<T> find(String sql, Class<T> type, @Nullable Object... arguments) {
        return query(sql, handle -> rows(select(handle, sql, arguments), type).findFirst());
    }

    default <T> T one(String sql, RowReader<T> reader, @Nullable Object... arguments) {
        return find(sql, reader, arguments).orElseThrow();
    }

    default <T> T one(String sql, Class<T> type, @Nullable Object... arguments) {
        return find(sql, type, arguments).orElseThrow();
    }

    /** The second column by the first, in the order of the rows. Neither may be NULL. */
    default Map<String, String> map(String sql, @Nullable Object... arguments) {
        Map<String, String> map = new LinkedHashMap<>();
        list(sql, row -> Map.entry(row.getString(1), row.getString(2)), arguments)
                .forEach(row -> map.putIfAbsent(row.getKey(), row.getValue()));
        return map;
    }

    /** Whether the query gives any row. */
    default boolean exists(String sql, @Nullable Object... arguments) {
        return one("select exists (" + sql + ")", boolean.class, arguments);
    }

    private static Query select(Handle handle, String sql, @Nullable Object[] arguments) {
        return bind(handle.createQuery(sql), arguments);
    }

    private static <S extends SqlStatement<S>> S bind(S statement, @Nullable Object[] arguments) {
        int position = 0;
        for (Object argument : arguments) {
            if (argument instanceof Map<?, ?> named) {
                named.forEach((name, value) -> statement.bind((String) name, value));
            } else if (argument instanceof TableName table) {
                statement.bind(position++, table.schema()).bind(position++, table.name());
            } else {
                statement.bind(position++, argument);
            }
        }
        return statement;
    }

    private static <T> ResultIterable<T> rows(Query query, Class<T> type) {
        return type.isRecord() ? query.map(new RecordMapper<>(type)) : query.mapTo(type);
    }
}
