package dev.relay.sink.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.oplog.SqlServer;
import dev.relay.postgres.Sql;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Warehouse;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Compares a table in the schema public with its copy, by SQL on both sides and with none of the sink's code. */
record TableCopy(Db source, Warehouse warehouse, String table) {
    private static final String MOMENT = """
            case when %1$s between '0001-01-01' and '9999-12-31 23:59:59.999999'
                 then to_char(%1$s, 'YYYY-MM-DD HH24:MI:SS.US') else %1$s::text end""";

    /** It has the same columns, in any order, and the same rows. */
    void assertEqual() throws SQLException {
        try (Connection primary = source.connect();
                Connection sink = connect(warehouse.connect())) {
            List<List<String>> columns = Sql.rows(primary, """
                    select attname, case when typcategory = 'A' then 'array' else coalesce(nullif(typbasetype, 0), t.oid)::regtype::text end
                    from pg_attribute join pg_type t on t.oid = atttypid
                    where attrelid = '%s'::regclass and attnum > 0 and not attisdropped""".formatted(table));
            assertThat(warehouse.query(
                            "select column_name from information_schema.columns where table_schema = 'public'"
                                    + " and column_name not in ('_relay_row', '_relay_key') and table_name = '" + table
                                    + "'"))
                    .as("columns of %s in %s", table, warehouse.url())
                    .containsExactlyInAnyOrderElementsOf(
                            columns.stream().map(column -> column.get(0)).toList());
            assertThat(rows(sink, columns, !warehouse.isPostgres(), false))
                    .as("%s in %s", table, warehouse.url())
                    .isEqualTo(rows(primary, columns, false, !warehouse.isPostgres()));
        }
    }

    private Connection connect(SqlServer server) throws SQLException {
        if (warehouse.isPostgres()) {
            Sql.execute(
                    server.connection(),
                    "set timezone = 'UTC'; set intervalstyle = postgres; set bytea_output = hex; set extra_float_digits = 3");
        }
        return server.connection();
    }

    private List<String> rows(Connection server, List<List<String>> columns, boolean inMySql, boolean forMySql)
            throws SQLException {
        String select = columns.stream()
                .map(column -> inMySql
                        ? (column.get(1).equals("bytea") ? "lower(hex(`%s`))" : "concat(`%s`)").formatted(column.get(0))
                        : expression(Sql.identifier(column.get(0)), forMySql ? column.get(1) : ""))
                .collect(joining(", "));
        List<String> rows = new ArrayList<>();
        for (List<String> row : Sql.rows(server, "select " + select + " from public." + table)) {
            List<String> values = new ArrayList<>();
            for (int index = 0; index < row.size(); index++) {
                String value = row.get(index);
                values.add(
                        value == null || warehouse.isPostgres()
                                ? Objects.toString(value, "<null>")
                                : normal(value, columns.get(index).get(1)));
            }
            rows.add(values.toString());
        }
        return rows.stream().sorted().toList();
    }

    private static String expression(String column, String type) {
        return switch (type) {
            case "boolean" -> column + "::int";
            case "bytea" -> "encode(" + column + ", 'hex')";
            case "array" -> "to_jsonb(" + column + ")::text";
            case "timestamp with time zone", "timestamp without time zone" -> MOMENT.formatted(column);
            case "time without time zone" -> "to_char(" + column + ", 'HH24:MI:SS.US')";
            default -> "case when num_nulls(%1$s) = 0 then format('%%s', %1$s) end".formatted(column);
        };
    }

    private static String normal(String value, String type) {
        return switch (type) {
            case "numeric" ->
                value.matches("[-0-9.]+")
                        ? new BigDecimal(value).stripTrailingZeros().toPlainString()
                        : value;
            case "real", "double precision" -> String.valueOf(Double.parseDouble(value) + 0.0);
            case "array" -> Json.parse(value).toString();
            default -> value;
        };
    }
}
