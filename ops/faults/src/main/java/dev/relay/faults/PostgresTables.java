package dev.relay.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The tables in one database's schema {@code public}, as PostgreSQL itself writes them in JSON. */
record PostgresTables(Postgres server, String database) {
    List<String> names() {
        return column("""
                select relname from pg_class
                where relnamespace = 'public'::regnamespace and relkind in ('r', 'p') and not relispartition""");
    }

    List<JsonNode> rows(String table) {
        return json("select to_jsonb(t) from " + table + " t");
    }

    List<JsonNode> json(String query) {
        return column(query).stream()
                .map(row -> RowJson.parse(row.getBytes(UTF_8)))
                .toList();
    }

    /** A domain goes by the type that it is based on. */
    Map<String, String> types(String table) {
        return query("""
                select attname, (case typtype when 'd' then typbasetype else atttypid end)::regtype
                from pg_attribute join pg_type t on t.oid = atttypid where attrelid = '%s'::regclass and attnum > 0
                """.formatted(table)).stream().collect(toMap(row -> row.get(0), row -> row.get(1)));
    }

    /** Compares each row of a table, by its primary key and in every column, with the server's copy. */
    void compare(String table, SinkServer copy, Tally tally) {
        List<String> key = column("""
                select attname from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey)
                where indrelid = '%s'::regclass and indisprimary""".formatted(table));
        Checker.compare(
                byKey(table, rows(table), key, column -> true),
                byKey(table, copy.rows(table, types(table)), key, column -> true),
                tally);
    }

    /** The chosen columns of each row as text. A missing member counts as NULL, and a key that comes twice equals nothing. */
    static Map<String, String> byKey(String table, List<JsonNode> rows, List<String> key, Predicate<String> columns) {
        return rows.stream()
                .collect(toMap(
                        row -> table + " " + text(row, key::contains),
                        row -> text(row, columns),
                        (one, other) -> one + " and " + other));
    }

    private static String text(JsonNode row, Predicate<String> columns) {
        return row.propertyStream()
                .filter(member ->
                        columns.test(member.getKey()) && !member.getValue().isNull())
                .map(member -> member.getKey() + "="
                        + (member.getValue().isNumber()
                                ? member.getValue()
                                        .decimalValue()
                                        .stripTrailingZeros()
                                        .toPlainString()
                                : member.getValue()))
                .sorted()
                .collect(joining(" "));
    }

    private List<String> column(String sql) {
        return query(sql).stream().map(row -> row.get(0)).toList();
    }

    private List<List<String>> query(String sql) {
        return Unchecked.get(() -> {
            try (Connection connection = server.connect(database)) {
                Rows.of(connection, "set timezone = 'UTC'");
                return Rows.of(connection, sql);
            }
        });
    }
}
