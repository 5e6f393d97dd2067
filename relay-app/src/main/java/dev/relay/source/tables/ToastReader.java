package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Tuple;
import dev.relay.source.tables.RowEvaluator.Input;
import dev.relay.source.tables.RowEvaluator.Outcome;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the large values that an update did not resend, for a table with rules. Delivery does that for other tables, but
 * it could neither mask them nor find a row by a hashed key, and the table's condition may need them.
 *
 * @param columns those of the stream's rows
 * @param key the indexes of the key's
 * @param wanted the indexes of those whose values matter
 */
record ToastReader(long oid, List<Input> columns, List<Integer> key, List<Integer> wanted) {
    private static final int BUDGET_BYTES = 4 << 20;
    private static final int FETCH_ROWS = 16;

    private static final String CATALOG = """
            select nspname, relname, relkind, attnum, attname, atttypid::int8
            from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute on attrelid = c.oid
            where c.oid = %d and attnum > 0 and not attisdropped
            """;

    boolean isNeededFor(Tuple row) {
        for (int column : wanted) {
            if (row.isUnchanged(column)) {
                return !key.isEmpty();
            }
        }
        return false;
    }

    /** Completes as many of the first rows as fit in memory, at least one. A row that has gone stays as it is. */
    List<Outcome> complete(Connection primary, List<Tuple> rows) throws SQLException {
        List<List<@Nullable String>> catalog = Sql.rows(primary, CATALOG.formatted(oid));
        Map<Integer, String> names = presentNames(catalog);
        if (!key.stream().allMatch(names::containsKey)) {
            return rows.stream().map(row -> new Outcome(row, true, null)).toList();
        }
        TableName table = new TableName(
                requireNonNull(catalog.get(0).get(0)),
                requireNonNull(catalog.get(0).get(1)));
        Sql.execute(primary, "set local row_security = off");
        Savepoint untried = primary.setSavepoint();
        try {
            List<Outcome> outcomes =
                    read(primary, table, "p".equals(catalog.get(0).get(2)), names, rows);
            // The read has locked the table. A rename before that could have put a hidden column under a name that it
            // used.
            if (!Sql.rows(primary, CATALOG.formatted(oid)).equals(catalog)) {
                throw new TableReader.TableChanged(table);
            }
            return outcomes;
        } catch (SQLException error) {
            if (!SqlFailures.causedByStatementOrData(error)) {
                throw error;
            }
            primary.rollback(untried);
            if (!Sql.rows(primary, CATALOG.formatted(oid)).equals(catalog)) {
                throw new TableReader.TableChanged(table);
            }
            return rows.size() == 1
                    ? List.of(new Outcome(rows.get(0), false, error.getSQLState()))
                    : complete(primary, rows.subList(0, rows.size() / 2));
        }
    }

    /** By their indexes. A column that has been dropped or retyped is left out, since the table then gets a snapshot. */
    private Map<Integer, String> presentNames(List<List<@Nullable String>> catalog) {
        Map<Integer, String> names = new HashMap<>();
        for (int index : Stream.concat(key.stream(), wanted.stream()).toList()) {
            Input column = columns.get(index);
            catalog.stream()
                    .filter(now -> String.valueOf(column.position()).equals(now.get(3))
                            && PgType.spellAlike(column.type(), Long.parseLong(requireNonNull(now.get(5)))))
                    .forEach(now -> names.put(index, requireNonNull(now.get(4))));
        }
        return names;
    }

    private List<Outcome> read(
            Connection primary, TableName table, boolean partitioned, Map<Integer, String> names, List<Tuple> rows)
            throws SQLException {
        List<Integer> missing = wanted.stream()
                .filter(column -> names.containsKey(column) && rows.stream().anyMatch(row -> row.isUnchanged(column)))
                .toList();
        KeyOrder order =
                KeyOrder.of(primary, table, key.stream().map(names::get).toList());
        String values = missing.stream()
                .map(column -> Sql.identifier(table.name()) + "." + Sql.identifier(requireNonNull(names.get(column))))
                .map(value -> ", case when num_nulls(%1$s) = 0 then format('%%s', %1$s) end".formatted(value))
                .collect(joining());
        String matches = IntStream.range(0, key.size())
                .mapToObj(part -> order.isEqualTo(
                        part, "relay_key.k" + part + "::" + order.types().get(part)))
                .collect(joining(" and "));
        // A lateral join gives its rows one at a time, and in the order of the keys.
        String sql = "select relay_row.* from unnest(%s) relay_key (%s) left join lateral (%s) relay_row on true"
                .formatted(
                        key.stream().map(part -> "?::text[]").collect(joining(", ")),
                        IntStream.range(0, key.size())
                                .mapToObj(part -> "k" + part)
                                .collect(joining(", ")),
                        Sql.withoutParameters("select true%s from %s%s where %s limit 1"
                                .formatted(values, partitioned ? "" : "only ", table.sql(), matches)));
        try (PreparedStatement statement = primary.prepareStatement(sql)) {
            for (int part = 0; part < key.size(); part++) {
                int column = key.get(part);
                String[] texts = rows.stream().map(row -> row.text(column)).toArray(String[]::new);
                statement.setArray(part + 1, primary.createArrayOf("text", texts));
            }
            statement.setFetchSize(FETCH_ROWS);
            ResultSet result = statement.executeQuery();
            List<Outcome> outcomes = new ArrayList<>();
            for (long bytes = 0; bytes < BUDGET_BYTES && result.next(); ) {
                Tuple row = rows.get(outcomes.size());
                Tuple whole = result.getBoolean(1) ? filled(row, missing, result) : row;
                outcomes.add(new Outcome(whole, true, null));
                bytes += whole.size();
            }
            return outcomes;
        }
    }

    private static Tuple filled(Tuple row, List<Integer> missing, ResultSet result) throws SQLException {
        Tuple.Builder whole = new Tuple.Builder(row.columns());
        for (int column = 0; column < row.columns(); column++) {
            if (row.isUnchanged(column) && missing.contains(column)) {
                String value = result.getString(2 + missing.indexOf(column));
                whole.add(value == null ? null : value.getBytes(UTF_8));
            } else {
                whole.copy(row, column);
            }
        }
        return whole.build();
    }
}
