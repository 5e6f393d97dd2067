package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.Layout;
import dev.relay.event.RowJson;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the SQL that is true of the rows with some keys, given as changes spell them. */
record KeyCondition(Connection source, Layout layout, KeyOrder order, boolean partitioned) {
    /** A key that is no value of the key's types matches no row. */
    String of(List<String> keys) throws SQLException {
        List<List<String>> rows = valid(
                keys.stream().filter(this::hasKeyColumns).map(this::values).toList());
        if (rows.isEmpty()) {
            return "false";
        }
        List<String> names = new ArrayList<>();
        StringBuilder constants = new StringBuilder();
        for (String column : layout.key()) {
            int index = names.size();
            names.add("relay_wanted.column" + (index + 1));
            // Only a list of constants lets the planner leave partitions out, and so lock just the others.
            if (partitioned && type(column).element() == null) {
                constants.append(" and "
                        + order.isAmong(
                                index, rows.stream().map(row -> row.get(index)).toList()));
            }
        }
        return "exists (select from %s relay_wanted where %s)%s"
                .formatted(table(rows), order.isEqualTo(names), constants);
    }

    private static String table(List<List<String>> rows) {
        return rows.stream().map(row -> String.join(", ", row)).collect(joining("), (", "(values (", "))"));
    }

    private boolean hasKeyColumns(String json) {
        return layout.key().stream()
                .allMatch(column -> JsonFields.text(json.getBytes(UTF_8), column) != null
                        || type(column).kind() == PgType.Kind.JSON);
    }

    private PgType type(String column) {
        return layout.column(column).orElseThrow().type();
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
            if (!SqlFailures.causedByData(error)) {
                throw error;
            }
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
                .mapToObj(index -> value(key, layout.key().get(index), types.get(index)))
                .toList();
    }

    private String value(String key, String column, String type) {
        if (type(column).kind() == PgType.Kind.JSON) {
            return "(%s::jsonb -> %s)".formatted(Sql.literal(key), Sql.literal(column));
        }
        if (type(column).element() != null) {
            byte[] array = RowJson.split(key.getBytes(UTF_8)).get(column);
            return Sql.literal(
                            requireNonNull(RowJson.input(type(column), array)).replace("\0", "")) + "::" + type;
        }
        String text = requireNonNull(JsonFields.text(key.getBytes(UTF_8), column));
        return Sql.literal(text.replace("\0", "")) + "::" + type;
    }
}
