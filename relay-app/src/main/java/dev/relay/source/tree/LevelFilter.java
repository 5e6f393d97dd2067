package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.event.RowJson;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.tree.Level.Attribute;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Has the primary test changed rows against a level's {@code where}, so that a change to a row which no document holds
 * sends nothing. Where it cannot tell, the row counts as held and changed, and the document's own statement decides.
 */
record LevelFilter(Database primary, Level level) {
    enum Verdict {
        IN,
        OUT,
        UNKNOWN
    }

    /** Tries the condition on no row. It locks no table. */
    static String trialSql(Level level) {
        return "select from (select %s limit 0) %s where %s"
                .formatted(columns(level, false), Sql.identifier(level.table().name()), condition(level));
    }

    private static String condition(Level level) {
        return Sql.enclose(requireNonNull(level.where()).sql());
    }

    private static String columns(Level level, boolean given) {
        List<String> columns = new ArrayList<>();
        requireNonNull(level.where())
                .columns()
                .forEach((name, column) -> columns.add("%s::%s%s as %s"
                        .formatted(
                                given ? "relay_given.v" + columns.size() : "null",
                                column.type().declaration(),
                                column.collation() == null ? "" : " collate " + column.collation(),
                                Sql.identifier(name))));
        return String.join(", ", columns);
    }

    /** A verdict on the new row of each change. A change that leaves no row is OUT. */
    Verdict[] test(List<ChangeEvent> changes) {
        Level.Condition where = level.where();
        Verdict[] verdicts = new Verdict[changes.size()];
        Arrays.setAll(verdicts, index -> changes.get(index).after() == null ? Verdict.OUT : Verdict.IN);
        if (where == null) {
            return verdicts;
        }
        List<Attribute> columns = List.copyOf(where.columns().values());
        List<Integer> tested = new ArrayList<>();
        List<List<@Nullable String>> rows = new ArrayList<>();
        for (int index = 0; index < verdicts.length; index++) {
            if (verdicts[index] == Verdict.IN) {
                verdicts[index] = Verdict.UNKNOWN;
                Row row = requireNonNull(changes.get(index).after());
                Map<String, byte[]> values = RowJson.split(row.json());
                // The stream leaves out large values that did not change, and some generated columns.
                if (columns.stream().map(Attribute::name).allMatch(values::containsKey)) {
                    tested.add(index);
                    rows.add(inputs(columns, values, row.exactTexts()));
                }
            }
        }
        List<Boolean> results = rows.isEmpty() ? List.of() : evaluate(columns.size(), rows);
        for (int index = 0; index < results.size(); index++) {
            verdicts[tested.get(index)] = results.get(index) ? Verdict.IN : Verdict.OUT;
        }
        return verdicts;
    }

    private static List<@Nullable String> inputs(
            List<Attribute> columns, Map<String, byte[]> values, Map<String, String> exactTexts) {
        List<@Nullable String> inputs = new ArrayList<>();
        for (Attribute column : columns) {
            String exact = exactTexts.get(column.name());
            inputs.add(exact != null ? exact : RowJson.input(column.type(), values.get(column.name())));
        }
        return inputs;
    }

    /** Empty if the condition fails on one of the rows. */
    private List<Boolean> evaluate(int columns, List<List<@Nullable String>> rows) {
        String sql = """
                select (select (%s) is true from (select %s) %s)
                from unnest(array_fill(0, array[%d])%s) relay_given (n%s)
                """.formatted(
                Sql.withoutParameters(condition(level)),
                columns(level, true),
                Sql.identifier(level.table().name()),
                rows.size(),
                ", ?::text[]".repeat(columns),
                IntStream.range(0, columns).mapToObj(index -> ", v" + index).collect(joining()));
        return primary.jdbc(connection -> {
            try (PreparedStatement select = connection.prepareStatement(sql)) {
                for (int index = 0; index < columns; index++) {
                    int column = index;
                    select.setObject(
                            index + 1, rows.stream().map(row -> row.get(column)).toArray(String[]::new));
                }
                List<Boolean> results = new ArrayList<>();
                for (ResultSet result = select.executeQuery(); result.next(); ) {
                    results.add(result.getBoolean(1));
                }
                return results;
            } catch (SQLException error) {
                if (SqlFailures.causedByStatementOrData(error)) {
                    return List.of();
                }
                throw error;
            }
        });
    }
}
