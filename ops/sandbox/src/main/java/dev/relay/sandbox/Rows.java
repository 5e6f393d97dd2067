package dev.relay.sandbox;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Query results as text. */
public final class Rows {
    private Rows() {}

    /** Each value is its text, or null. A statement that is no query gives no rows. */
    public static List<List<String>> of(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            List<List<String>> rows = new ArrayList<>();
            if (statement.execute(sql)) {
                ResultSet row = statement.getResultSet();
                while (row.next()) {
                    List<String> values = new ArrayList<>();
                    for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
                        values.add(row.getString(column));
                    }
                    rows.add(values);
                }
            }
            return rows;
        }
    }

    /** On a connection of its own, as the superuser. */
    public static List<List<String>> of(Postgres server, String database, String sql) throws SQLException {
        try (Connection connection = server.connect(database)) {
            return of(connection, sql);
        }
    }

    /** The first value that a query returns in the database {@code postgres}. */
    public static String value(Postgres server, String sql) {
        return String.valueOf(
                Unchecked.get(() -> of(server, "postgres", sql)).get(0).get(0));
    }
}
