package dev.relay.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** SQL that sorts and compares a table's rows by some of its columns, with each column's own operators and collation. */
public final class KeyOrder {
    /** {@code column} is the column as SQL names it, and {@code type} its type without length or precision. */
    private record Part(String column, String type, Operators operators) {
        String is(String comparison, String value) {
            return column + " " + operators.sql(comparison) + " " + value;
        }
    }

    private final List<Part> parts;

    private KeyOrder(List<Part> parts) {
        this.parts = parts;
    }

    /** Throws with SQLSTATE 42703 if the table lacks one of the columns. It takes no lock on the table. */
    public static KeyOrder of(Connection connection, TableName table, List<String> columns) throws SQLException {
        List<Part> parts = new ArrayList<>();
        for (String column : columns) {
            // A value is read as the base type, since a domain's check may refuse one that older rows still have.
            List<List<@Nullable String>> type =
                    Sql.rows(connection, """
                    with recursive base (oid) as (
                        select atttypid from pg_attribute where attrelid = %s::regclass and attname = %s
                        union all
                        select typbasetype from base join pg_type using (oid) where typbasetype <> 0)
                    select oid::int8, format_type(oid, -1) from base join pg_type using (oid) where typbasetype = 0
                    """.formatted(Sql.literal(table.sql()), Sql.literal(column)));
            if (type.isEmpty()) {
                throw new SQLException(table + " has no column " + Sql.identifier(column), "42703");
            }
            parts.add(new Part(
                    table.sql() + "." + Sql.identifier(column),
                    requireNonNull(type.get(0).get(1)),
                    Operators.of(
                            connection,
                            Long.parseLong(requireNonNull(type.get(0).get(0))))));
        }
        return new KeyOrder(parts);
    }

    /** The columns, with commas between, for a select list or an ascending ORDER BY. */
    public String columns() {
        return parts.stream().map(Part::column).collect(joining(", "));
    }

    /** The same for a descending ORDER BY. */
    public String descending() {
        return parts.stream().map(part -> part.column() + " desc").collect(joining(", "));
    }

    /** A key, given as the text of each column, as SQL expressions. */
    public List<String> literals(List<String> key) {
        return IntStream.range(0, parts.size())
                .mapToObj(index ->
                        Sql.literal(key.get(index)) + "::" + parts.get(index).type())
                .toList();
    }

    /** True of the row whose key equals these SQL expressions. */
    public String isEqualTo(List<String> values) {
        return firstAreEqual(parts.size(), values);
    }

    private String firstAreEqual(int count, List<String> values) {
        return count == 0
                ? "true"
                : IntStream.range(0, count)
                        .mapToObj(index -> parts.get(index).is("=", values.get(index)))
                        .collect(joining(" and "));
    }

    /**
     * Conditions that share out the rows whose key is {@code <}, {@code <=}, {@code >} or {@code >=} these SQL
     * expressions, the nearest rows first. Each is one range of the key's index, so a walk reads them in turn. There
     * are several only where the columns' operators are in different schemas, which one row comparison cannot express.
     */
    public List<String> ranges(String comparison, List<String> values) {
        List<String> ranges = new ArrayList<>();
        for (int end = parts.size(); end > 0; ) {
            Operators operators = parts.get(end - 1).operators();
            int start = end - 1;
            while (start > 0 && parts.get(start - 1).operators().equals(operators)) {
                start--;
            }
            ranges.add("%s and (%s) %s (%s)"
                    .formatted(
                            firstAreEqual(start, values),
                            new KeyOrder(parts.subList(start, end)).columns(),
                            operators.sql(ranges.isEmpty() ? comparison : comparison.substring(0, 1)),
                            String.join(", ", values.subList(start, end))));
            end = start;
        }
        return ranges;
    }

    /** All of {@link #ranges} as one condition. */
    public String is(String comparison, List<String> values) {
        return ranges(comparison, values).stream().collect(joining(") or (", "((", "))"));
    }
}
