package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Sql;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * SQL on one row, such as a table's condition. It sees the columns under the names that it was written for.
 *
 * @param table what it may call the table
 * @param inputs for each name that it may use, the column that is meant
 */
record RowExpression(String sql, String table, Map<String, String> inputs) {
    /** Keeps those of the names that the text has as words, which are never too few. A whole row needs them all. */
    static RowExpression of(String sql, String table, Map<String, String> names) {
        boolean wholeRow = has(sql, table, "(?!\"?\\s*\\.\\s*[^*\\s])") || has(sql, "u", "(?=&\")");
        Map<String, String> inputs = new TreeMap<>(names);
        inputs.keySet().removeIf(name -> !wholeRow && !has(sql, name, ""));
        return new RowExpression(sql, table, inputs);
    }

    private static boolean has(String sql, String name, String followedBy) {
        String word = "(?<![\\p{L}_])" + Pattern.quote(name.replace("\"", "\"\"")) + "(?![\\p{L}\\d_])";
        return Pattern.compile(word + followedBy, Pattern.CASE_INSENSITIVE)
                .matcher(sql)
                .find();
    }

    /** Its value, given the SQL for each column's. */
    String over(UnaryOperator<String> columns) {
        String row = inputs.entrySet().stream()
                .map(input -> columns.apply(input.getValue()) + " as " + Sql.identifier(input.getKey()))
                .collect(joining(", "));
        return "(select %s from (select %s) %s)".formatted(Sql.enclose(sql), row, Sql.identifier(table));
    }
}
