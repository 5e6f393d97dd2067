package dev.relay.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.HandleCallback;
import org.jspecify.annotations.Nullable;

/** Runs single statements. The arguments take the place of each {@code ?}, and errors leave as failures. */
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
        return query(sql, handle -> handle.execute(sql, arguments));
    }

    default <T> List<T> list(String sql, RowReader<T> reader, Object... arguments) {
        return query(
                sql,
                handle -> handle.select(sql, arguments)
                        .map((row, context) -> reader.read(row))
                        .list());
    }

    default <T> List<T> list(String sql, Class<T> type, Object... arguments) {
        return query(sql, handle -> handle.select(sql, arguments).mapTo(type).list());
    }

    default <T> Optional<T> find(String sql, RowReader<T> reader, Object... arguments) {
        return list(sql, reader, arguments).stream().findFirst();
    }

    /** Empty if there is no row, or its value is NULL. */
    default <T> Optional<T> find(String sql, Class<T> type, Object... arguments) {
        return query(sql, handle -> handle.select(sql, arguments).mapTo(type).findFirst());
    }

    default <T> T one(String sql, RowReader<T> reader, Object... arguments) {
        return find(sql, reader, arguments).orElseThrow();
    }

    default <T> T one(String sql, Class<T> type, Object... arguments) {
        return find(sql, type, arguments).orElseThrow();
    }

    /** Whether the query gives any row. */
    default boolean exists(String sql, Object... arguments) {
        return one("select exists (" + sql + ")", boolean.class, arguments);
    }
}
