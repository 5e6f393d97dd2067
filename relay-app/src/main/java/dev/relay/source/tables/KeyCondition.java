package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the SQL that is true of the rows with some keys, given as changes spell them. */
record KeyCondition(Connection source, TableSchema schema, KeyOrder order, SourceTable table) {
    /** A key that is no value of the key's types matches no row. */
    String of(List<String> keys) throws SQLException {
        List<List<String>> rows = valid(
                keys.stream().filter(this::hasKeyColumns).map(this::values).toList());
        if (!rows.isEmpty() && schema.key().stream().anyMatch(this::isArray)) {
            rows = presentKeys(rows);
        }
        return rows.isEmpty() ? "false" : isAmong(rows, order::isEqualTo);
    }

    /**
     * An array's JSON does not lead back to it, since it has no bounds, and no index can find it. So one scan of the
     * table gives the keys that have this JSON.
     */
    private List<List<String>> presentKeys(List<List<String>> rows) throws SQLException {

        String condition = isAmong(
                rows,
                (index, wanted) -> isArray(schema.key().get(index))
                        ? "to_jsonb(%s) = %s"
                                .formatted(Sql.identifier(schema.key().get(index)), wanted)
                        : order.isEqualTo(index, wanted));
        String texts = schema.key().stream()
                .map(column -> "format('%s', " + Sql.identifier(column) + ")")
                .collect(joining(", "));
        Sql.execute(source, "set local row_security = off");
        return Sql.rows(source, "select " + texts + " from " + table.fromItem() + " where " + condition).stream()
                .map(row ->
                        order.literals(row.stream().map(Objects::requireNonNull).toList()))
                .toList();
    }

    private String isAmong(List<List<String>> rows, BiFunction<Integer, String, String> equality) {
        List<String> equalities = new ArrayList<>();
        StringBuilder constants = new StringBuilder();
        for (String column : schema.key()) {
            int index = equalities.size();
            equalities.add(equality.apply(index, "relay_wanted.relay_" + index));
            // Only a list of constants lets the planner leave partitions out, and so lock just the others.
            if (table.partitioned() && !isArray(column)) {
                constants.append(" and "
                        + order.isAmong(
                                index, rows.stream().map(row -> row.get(index)).toList()));
            }
        }
        String names = IntStream.range(0, equalities.size())
                .mapToObj(index -> "relay_" + index)
                .collect(joining(", "));
        return "exists (select from %s relay_wanted (%s) where %s)%s"
                .formatted(table(rows), names, String.join(" and ", equalities), constants);
    }

    private boolean isArray(String column) {
        return type(column).element() != null;
    }

    private static String table(List<List<String>> rows) {
        return rows.stream().map(row -> String.join(", ", row)).collect(joining("), (", "(values (", "))"));
    }

    private boolean hasKeyColumns(String json) {
        return schema.key().stream()
                .allMatch(column -> JsonFields.text(json.getBytes(UTF_8), column) != null
                        || type(column).kind() == PgType.Kind.JSON);
    }

    private PgType type(String column) {
        return schema.column(column).orElseThrow().type();
    }

    /** Halves the rows until it has those that the server refuses. */
    private List<List<String>> valid(List<List<String>> rows) throws SQLException {
        if (rows.isEmpty()) {
            return rows;
        }
        Sql.execute(source, "savepoint untried");
        try {
            Sql.execute(source, "select count(v) from " + table(rows) + " v; release untried");
            return rows;
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            Sql.execute(source, "rollback to untried; release untried");
            int half = rows.size() / 2;
            return half == 0
                    ? List.of()
                    : Stream.concat(
                                    valid(rows.subList(0, half)).stream(),
                                    valid(rows.subList(half, rows.size())).stream())
                            .toList();
        }
    }

    private List<String> values(String key) {
        List<String> types = order.types();
        return IntStream.range(0, types.size())
                .mapToObj(index -> value(key, schema.key().get(index), types.get(index)))
                .toList();
    }

    /** For an array, this gives what {@code to_jsonb} makes of it. */
    private String value(String key, String column, String type) {
        PgType innermost = type(column);
        while (innermost.element() != null) {
            innermost = innermost.element();
        }
        // A change has the text of a composite or of an extension's type, where to_jsonb may make an object.
        if (isArray(column) && innermost.kind() == PgType.Kind.TEXT && "CU".indexOf(innermost.category()) >= 0) {
            String array = RowJson.input(
                    type(column), RowJson.split(key.getBytes(UTF_8)).get(column));
            return "to_jsonb(%s::%s)"
                    .formatted(Sql.literal(requireNonNull(array).replace("\0", "")), type);
        }
        if (isArray(column) || type(column).kind() == PgType.Kind.JSON) {
            return "(%s::jsonb -> %s)".formatted(Sql.literal(key), Sql.literal(column));
        }
        String text = requireNonNull(JsonFields.text(key.getBytes(UTF_8), column));
        return Sql.literal(text.replace("\0", "")) + "::" + type;
    }
}
