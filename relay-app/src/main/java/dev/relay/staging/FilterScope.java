package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.event.ChangeEvent;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Says what is left of a sink's {@code where} for one table and op. Staging's planner is given those as constants and
 * simplifies the condition, so Relay parses no SQL: for table b, {@code table_name = 'a' and …} becomes false.
 */
final class FilterScope {
    /** What the condition comes to. */
    enum Scope {
        /** It is false. */
        NEVER,
        /** It is false at present, by a function that the planner does not simplify. */
        NOT_NOW,
        /** It does not depend on the row's values. */
        ANY_ROW,
        /** It does. */
        SOME_ROWS;

        boolean isOpen() {
            return this == ANY_ROW || this == SOME_ROWS;
        }
    }

    private static final Set<String> CONSTANTS =
            Set.of("op", "schema_name", "table_name", "xid", "lsn", "committed_ms", "relay_replay");
    private static final int MOST_KNOWN = 50_000;

    private final Database staging;
    private final String where;
    private final List<FilterSql.Field> constants;
    private final Map<List<@Nullable Object>, Scope> known = new HashMap<>();
    private final Interval expiry = new Interval(Duration.ofMinutes(1));

    FilterScope(Database staging, String where) {
        this.staging = staging;
        this.where = Sql.enclose(where);
        this.constants = FilterSql.FIELDS.stream()
                .filter(field -> CONSTANTS.contains(field.name()))
                .filter(field -> field.name().equals("op") || FilterSql.mentions(where, field.name()))
                .toList();
    }

    /** For changes like this one, but with the given op. */
    Scope of(ChangeEvent like, ChangeEvent.Op op) {
        if (expiry.due() || known.size() > MOST_KNOWN) {
            known.clear();
        }
        ChangeEvent row = like.as(op, null, null);
        List<@Nullable Object> values = new ArrayList<>(constants.size());
        constants.forEach(field -> values.add(field.value().apply(row)));
        return known.computeIfAbsent(values, unknown -> staging.jdbc(connection -> simplify(connection, row)));
    }

    private Scope simplify(Connection connection, ChangeEvent row) throws SQLException {
        ChangeEvent.Op op = row.op();
        boolean wholeTable = op == ChangeEvent.Op.TRUNCATE || op == ChangeEvent.Op.INDEXES;
        try {
            JsonNode plan = plan(connection, row, where);
            String left = plan.path("Filter").asText();
            if (!wholeTable && op != ChangeEvent.Op.DELETE && !plan.has("Plans") && left.contains("(relay_after IS ")) {
                // A row is never NULL, which the planner cannot be told.
                plan = plan(
                        connection,
                        row,
                        left.replace("(relay_after IS NULL)", "false").replace("(relay_after IS NOT NULL)", "true"));
                left = plan.path("Filter").asText();
            }
            List<JsonNode> scans = scans(plan).toList();
            if (scans.isEmpty()) {
                return Scope.NEVER;
            }
            if (scans.stream().allMatch(scan -> scan.path("Actual Loops").asLong() == 0)) {
                return Scope.NOT_NOW;
            }
            // A key never changes sides, so its changes all fare alike. But a truncate has none.
            boolean usesRow = left.contains("relay_after")
                    || left.contains("relay_before")
                    || (wholeTable && left.contains("relay_key"));
            return usesRow || plan.has("Plans") ? Scope.SOME_ROWS : Scope.ANY_ROW;
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            // It fails on every such change, which then becomes a dead letter.
            return Scope.ANY_ROW;
        }
    }

    private static Stream<JsonNode> scans(JsonNode plan) {
        List<JsonNode> children = new ArrayList<>();
        plan.path("Plans").forEach(children::add);
        return plan.path("Alias").asText().equals("unknown")
                ? Stream.of(plan)
                : children.stream().flatMap(FilterScope::scans);
    }

    /** The columns that are not constants come from a function that the planner cannot see into, and that gives no rows. */
    private JsonNode plan(Connection connection, ChangeEvent row, String condition) throws SQLException {
        Function<FilterSql.Field, String> column = field -> constants.contains(field)
                ? Sql.literalOrNull(Objects.toString(field.value().apply(row), null)) + "::" + field.type()
                : "relay_" + field.name();
        String sql = """
                explain (analyze, format json) select
                from (select *, %s, null::text[] as relay_done
                      from json_to_recordset('[]') unknown (%s)) change
                where %s
                """.formatted(
                FilterSql.FIELDS.stream()
                        .map(field -> column.apply(field) + " as " + field.name())
                        .collect(joining(", ")),
                Stream.concat(
                                FilterSql.FIELDS.stream().map(field -> "relay_" + field.name() + " " + field.type()),
                                Stream.of("relay_at timestamptz"))
                        .collect(joining(", ")),
                condition);
        return Registry.parse(Sql.value(connection, sql), JsonNode.class)
                .path(0)
                .path("Plan");
    }
}
