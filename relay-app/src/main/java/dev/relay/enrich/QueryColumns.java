package dev.relay.enrich;

import java.sql.Connection;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.jdbc.PgResultSet;

/** The names and types of a query's columns, as far as is needed to tell that DDL has changed them. */
record QueryColumns(List<Described> columns) {
    private record Described(String name, int type, int precision, int scale) {}

    /** The query has no LIMIT. */
    static QueryColumns of(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            PgResultSet empty = statement.executeQuery(query + " limit 0").unwrap(PgResultSet.class);
            ResultSetMetaData described = empty.getMetaData();
            List<Described> columns = new ArrayList<>();
            for (int index = 1; index <= described.getColumnCount(); index++) {
                columns.add(new Described(
                        described.getColumnLabel(index),
                        empty.getColumnOID(index),
                        described.getPrecision(index),
                        described.getScale(index)));
            }
            return new QueryColumns(columns);
        }
    }

    List<String> names() {
        return columns.stream().map(Described::name).toList();
    }
}
