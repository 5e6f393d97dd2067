package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.UnsteadySql;
import dev.relay.source.slot.Tuple;
import dev.relay.source.tables.Rules.Treatment;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Has the primary work out a table's condition, and the generated columns that the stream lacks, from rows' own values.
 * Staging cannot, since it must not see hidden values. A row filter in the publication would make UPDATEs fail.
 */
final class RowEvaluator {
    private static final String DECLARATIONS = """
            select attnum, atttypid::int8, nullif(attcollation, 0)::regcollation::text,
                   case when attnum = any (?::int[]) then (
                       select format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
                       from pg_attrdef where adrelid = attrelid and adnum = attnum) end, attname::text
            from pg_attribute where attrelid = ?::oid and attnum > 0 and not attisdropped
            """;

    /** A column of the rows: its name, its {@code attnum}, and its type's OID. */
    record Input(String name, int position, long type) {}

    /**
     * What the primary made of a row.
     *
     * @param row with its generated columns at the end
     * @param failure the SQLSTATE, if it failed on the row's values
     */
    record Outcome(Tuple row, boolean matches, @Nullable String failure) {}

    private record Declaration(
            long type, @Nullable String collation, @Nullable String expression, String name) {}

    private final List<Input> columns;
    private final int streamed;
    private final boolean filtered;
    private final Map<Integer, Declaration> declarations = new HashMap<>();
    private final SortedSet<Integer> used = new TreeSet<>();
    private final String sql;
    private final boolean needed;

    /** The columns are those that rows have, and then the generated ones that they lack. */
    RowEvaluator(Database primary, long oid, List<Input> columns, int streamed, Rules rules) {
        this.columns = columns;
        this.streamed = streamed;
        RowExpression where = rules.where();
        this.filtered = where != null;
        List<Input> generated = columns.subList(streamed, columns.size());
        List<Input> wanted = generated.stream()
                .filter(column -> rules.of(column.name()) != Treatment.EXCLUDE
                        || (where != null && where.inputs().containsValue(column.name())))
                .toList();
        this.needed = filtered || !wanted.isEmpty();
        if (!needed) {
            this.sql = "";
            return;
        }
        primary.list(
                        DECLARATIONS,
                        row -> Map.entry(
                                row.getInt(1),
                                new Declaration(row.getLong(2), row.getString(3), row.getString(4), row.getString(5))),
                        wanted.stream().map(Input::position).toArray(Integer[]::new),
                        oid)
                .forEach(entry -> declarations.put(entry.getKey(), entry.getValue()));
        String values = generated.stream()
                .map(column -> wanted.contains(column) ? valueOf(column.name()) : "null")
                .map(value -> ", case when num_nulls(%1$s) = 0 then format('%%s', %1$s) end".formatted(value))
                .collect(joining());
        String matches = where == null ? "true" : where.over(this::valueOf);
        this.sql = "select %s from (select n%s from unnest(?::int[]%s) given (n%s) offset 0) relay_row order by n"
                .formatted(
                        Sql.withoutParameters(matches + values),
                        used.stream().map(index -> ", " + typed(primary, index)).collect(joining()),
                        ", ?::text[]".repeat(used.size()),
                        used.stream().map(index -> ", c" + index).collect(joining()));
    }

    /** SQL for a column's value, which notes the streamed columns that it reads. */
    private String valueOf(String name) {
        int index = columns.stream().map(Input::name).toList().indexOf(name);
        if (index < streamed) {
            used.add(index);
            return "relay_row.c" + index;
        }
        Map<String, String> presentNames = new HashMap<>();
        for (Input column : columns.subList(0, streamed)) {
            Optional.ofNullable(declarations.get(column.position()))
                    .ifPresent(now -> presentNames.put(now.name(), column.name()));
        }
        return Optional.ofNullable(declarations.get(columns.get(index).position()))
                .map(Declaration::expression)
                .map(expression -> RowExpression.of(expression, "relay_table", presentNames)
                                .over(this::valueOf)
                        + collation(columns.get(index)))
                .orElse("null");
    }

    private String typed(Database primary, int index) {
        Input column = columns.get(index);
        String type =
                primary.query(handle -> PgType.load(handle, column.type())).name();
        return "c%1$d::%2$s%3$s as c%1$d".formatted(index, type, collation(column));
    }

    private String collation(Input column) {
        Declaration now = declarations.get(column.position());
        return now == null || now.collation() == null || !PgType.spellAlike(now.type(), column.type())
                ? ""
                : " collate " + now.collation();
    }

    /** Why a table's condition cannot be used on its columns as they are now, with the fix. */
    static Optional<String> mistakeInCondition(Database primary, SourceTable table, Rules rules) {
        List<Input> columns = table.attributes().stream()
                .map(column -> new Input(column.name(), column.position(), column.type()))
                .toList();
        return new RowEvaluator(primary, table.oid(), columns, columns.size(), rules).mistake(primary);
    }

    /** Tries it on no rows. */
    Optional<String> mistake(Database primary) {
        return !needed
                ? Optional.empty()
                : primary.read(connection -> {
                    StringBuilder plan = new StringBuilder();
                    try (PreparedStatement explain = prepare(connection, "explain (verbose, costs off) ", List.of())) {
                        for (ResultSet lines = explain.executeQuery(); lines.next(); ) {
                            plan.append(lines.getString(1)).append('\n');
                        }
                    } catch (SQLException error) {
                        Failure wrong = SqlFailures.mistakeIn("its where", error, "Correct it and run relay setup");
                        return Optional.of(wrong.text());
                    }
                    return UnsteadySql.partOf(plan.toString())
                            .map(
                                    part -> "its where reads " + part
                                            + ", so a row could stop matching without being changed,"
                                            + " and sinks would keep it. Use only the row's own columns and constants, and run relay setup");
                });
    }

    boolean isNeeded() {
        return needed;
    }

    boolean reads(int column) {
        return used.contains(column);
    }

    /** A row that lacks a large value has gone from the table since, and so need not match. */
    List<Outcome> evaluate(Connection primary, List<Tuple> rows) throws SQLException {
        Savepoint untried = primary.setSavepoint();
        try (PreparedStatement statement = prepare(primary, "", rows)) {
            ResultSet result = statement.executeQuery();
            List<Outcome> outcomes = new ArrayList<>(rows.size());
            for (Tuple row : rows) {
                result.next();
                outcomes.add(isComplete(row) ? outcome(row, result) : new Outcome(row, !filtered, null));
            }
            return outcomes;
        } catch (SQLException error) {
            if (!SqlFailures.causedByData(error)) {
                throw error;
            }
            primary.rollback(untried);
            primary.releaseSavepoint(untried);
            if (rows.size() == 1) {
                return List.of(new Outcome(
                        rows.get(0), false, isComplete(rows.get(0)) ? requireNonNull(error.getSQLState()) : null));
            }
            List<Outcome> outcomes = new ArrayList<>(evaluate(primary, rows.subList(0, rows.size() / 2)));
            outcomes.addAll(evaluate(primary, rows.subList(rows.size() / 2, rows.size())));
            return outcomes;
        }
    }

    private boolean isComplete(Tuple row) {
        return used.stream().noneMatch(row::isUnchanged);
    }

    private Outcome outcome(Tuple row, ResultSet result) throws SQLException {
        if (streamed == columns.size()) {
            return new Outcome(row, result.getBoolean(1), null);
        }
        Tuple.Builder whole = new Tuple.Builder(columns.size());
        for (int column = 0; column < columns.size(); column++) {
            if (column < streamed) {
                whole.copy(row, column);
            } else {
                String value = result.getString(2 + column - streamed);
                whole.add(value == null ? null : value.getBytes(UTF_8));
            }
        }
        return new Outcome(whole.build(), result.getBoolean(1), null);
    }

    private PreparedStatement prepare(Connection primary, String prefix, List<Tuple> rows) throws SQLException {
        PreparedStatement statement = primary.prepareStatement(prefix + sql);
        statement.setObject(1, IntStream.range(0, rows.size()).toArray());
        int parameter = 2;
        for (int column : used) {
            String[] texts = rows.stream().map(row -> row.text(column)).toArray(String[]::new);
            statement.setArray(parameter++, primary.createArrayOf("text", texts));
        }
        return statement;
    }
}
