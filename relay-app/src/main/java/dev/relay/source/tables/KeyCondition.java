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
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the SQL that is true of the rows with some keys, given as changes spell them. */
record KeyCondition(Connection source, Layout layout, KeyOrder order) {
    /** A key that is no value of the key's types matches no row. */
    String of(Collection<String> keys) throws SQLException {
        List<String> rows = valid(
                keys.stream().filter(this::hasKeyColumns).map(this::values).toList());
        List<String> names = IntStream.rangeClosed(1, layout.key().size())
                .mapToObj(number -> "relay_wanted.column" + number)
                .toList();
        return rows.isEmpty()
                ? "false"
                : "exists (select from (values %s) relay_wanted where %s)"
                        .formatted(String.join(", ", rows), order.isEqualTo(names));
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
    private List<String> valid(List<String> rows) throws SQLException {
        if (rows.isEmpty()) {
            return rows;
        }
        Sql.execute(source, "savepoint untried");
        try {
            Sql.execute(source, "select count(v) from (values " + String.join(", ", rows) + ") v; release untried");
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

    private String values(String key) {
        List<String> types = order.types();
        return IntStream.range(0, types.size())
                .mapToObj(index -> value(key, layout.key().get(index), types.get(index)))
                .collect(joining(", ", "(", ")"));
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
