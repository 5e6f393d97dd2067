package dev.relay.faults.schemas;

import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** A session in which values are printed as the manual says that Relay prints them. */
final class Sql implements AutoCloseable {
    private final Connection connection;

    Sql(Connection connection, String settings) {
        this.connection = connection;
        rows("set timezone = 'UTC'; set intervalstyle = postgres; set bytea_output = hex; set extra_float_digits = 1; "
                + settings);
    }

    /** Each value is its text, or null. A statement that is no query gives no rows. */
    List<List<String>> execute(String sql) throws SQLException {
        return Rows.of(connection, sql);
    }

    List<List<String>> rows(String sql) {
        return Unchecked.get(() -> execute(sql));
    }

    List<String> column(String sql) {
        return rows(sql).stream().map(row -> row.get(0)).toList();
    }

    String value(String sql) {
        return rows(sql).get(0).get(0);
    }

    @Override
    public void close() {
        Unchecked.run(connection::close);
    }
}
