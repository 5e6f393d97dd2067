package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A log table in the order of its primary key, or of its id columns if it has none. Ids are held as text. It lasts for
 * one transaction, which holds a lock on the table, so the table cannot change under it.
 */
final class IdRanges {
    /** Numbers sort alike whatever their width, and so do the built-in kinds of text under one collation. */
    private static final String KEY = """
            select attname, attnum || ' ' || attcollation || ' '
                       || case when typcategory in ('N', 'S') and typnamespace = 'pg_catalog'::regnamespace
                               then typcategory::text else atttypid::text end,
                   attnotnull
            from unnest(coalesce(
                    (select conkey from pg_constraint where conrelid = %1$d and contype = 'p'),
                    %2$s::int2[])) with ordinality k (attnum, place)
            join pg_attribute using (attnum) join pg_type t on t.oid = atttypid
            where attrelid = %1$d order by place
            """;

    private final Connection primary;
    private final String from;
    private final KeyOrder key;
    private final String keyOrder;
    private final boolean nullable;

    /** {@code from} is the table as a FROM clause names it, and {@code idColumns} are the columns' numbers. */
    IdRanges(Connection primary, TableName table, long oid, String from, List<Integer> idColumns) throws SQLException {
        List<List<@Nullable String>> columns = Sql.rows(primary, KEY.formatted(oid, Sql.arrayLiteral(idColumns)));
        this.primary = primary;
        this.from = from;
        this.key = KeyOrder.of(primary, table, field(columns, 0));
        this.keyOrder = String.join(", ", field(columns, 1));
        this.nullable = field(columns, 2).contains("f");
    }

    private static List<String> field(List<List<@Nullable String>> rows, int index) {
        return rows.stream().map(row -> requireNonNull(row.get(index))).toList();
    }

    /** Stays the same through schema changes that leave the rows in the same order. */
    String keyOrder() {
        return keyOrder;
    }

    /** The table, as a FROM clause. */
    String from() {
        return from;
    }

    boolean hasNulls() throws SQLException {
        return nullable
                && !Sql.rows(primary, "select" + from + " where num_nulls(" + key.columns() + ") > 0 limit 1")
                        .isEmpty();
    }

    /** The lowest or highest id that meets a condition. Empty if no row does. */
    Optional<List<String>> end(String condition, boolean highest) throws SQLException {
        return first(condition + " order by " + (highest ? key.descending() : key.ascending()));
    }

    /**
     * Conditions that share out the rows from one id to another, in their order. Each is one range of the key's index.
     *
     * @param comparison {@code >}, or {@code >=} to include {@code start}
     */
    List<String> between(String comparison, List<String> start, List<String> end) {
        List<String> upTo = key.ranges("<=", key.literals(end));
        List<String> ranges = new ArrayList<>();
        for (String after : key.ranges(comparison, key.literals(start))) {
            for (int index = upTo.size() - 1; index >= 0; index--) {
                ranges.add(after + " and " + upTo.get(index));
            }
        }
        return ranges;
    }

    /** The id that is so many rows into the first of the ranges that has so many. Empty if none has. */
    Optional<List<String>> after(List<String> ranges, int rows) throws SQLException {
        for (String range : ranges) {
            Optional<List<String>> id = first(range + " order by " + key.ascending() + " offset " + (rows - 1));
            if (id.isPresent()) {
                return id;
            }
        }
        return Optional.empty();
    }

    long count(String condition) throws SQLException {
        return Long.parseLong(Sql.value(primary, "select count(*)" + from + " where " + condition));
    }

    /** A query's text from FROM on, for the rows that meet a condition, in order. */
    String rows(String condition) {
        return from + " where " + condition + " order by " + key.ascending();
    }

    private Optional<List<String>> first(String whereAndOrder) throws SQLException {
        return Sql.rows(primary, "select " + key.columns() + from + " where " + whereAndOrder + " limit 1").stream()
                .findFirst()
                .map(values -> values.stream().map(Objects::requireNonNull).toList());
    }
}
