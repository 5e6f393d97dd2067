package dev.relay.staging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeFormat;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Has staging evaluate a mirror sink's {@code where} on changes that need not be in the queue as they are given. */
final class FilterSql {
    /** Whether the condition is true of a row, or else the error that it gives, which may quote the row. */
    record Verdict(boolean holds, @Nullable String error) {}

    /** A column of the queue that a condition can name. */
    record Field(String name, String type, Function<ChangeEvent, @Nullable Object> value) {}

    static final List<Field> FIELDS = List.of(
            new Field("op", "text", row -> row.op().letter()),
            new Field("schema_name", "text", row -> row.table().schema()),
            new Field("table_name", "text", row -> row.table().name()),
            new Field("key", "text", row -> row.key()),
            new Field("before", "text", row -> text(ChangeFormat.before(row))),
            new Field("after", "text", row -> text(ChangeFormat.after(row))),
            new Field("unchanged", "text", row -> row.isWhole() ? null : Sql.array(row.unchanged().stream())),
            new Field("layout", "int8", row -> row.schema().version()),
            new Field("xid", "int8", row -> row.commit().xid()),
            new Field("lsn", "int8", row -> row.commit().lsn()),
            new Field("committed_ms", "int8", row -> row.commit().millis()),
            new Field("relay_replay", "boolean", row -> row.replay() ? true : null),
            new Field("relay_seq", "int8", ChangeEvent::seq));

    private final Database staging;
    private final List<Field> sent;
    private final String sql;

    FilterSql(Database staging, QueueTable queue, String where) {
        this.staging = staging;
        this.sent = FIELDS.stream()
                .filter(field -> field.name().equals("relay_seq") || mentions(where, field.name()))
                .toList();
        this.sql = """
                select case when %s then true else false end
                from (select *, null::text[] as relay_done,
                             coalesce((select relay_at from %s q where q.relay_seq = given.relay_seq), now()) as relay_at
                      from unnest(%s) given (%s)) change
                """.formatted(
                Sql.withoutParameters(Sql.enclose(where)),
                queue.table().sql(),
                sent.stream().map(field -> "?::text[]::" + field.type() + "[]").collect(joining(", ")),
                sent.stream().map(Field::name).collect(joining(", ")));
    }

    /** False only if the condition cannot be using the column, by its name or through the whole row, {@code change}. */
    static boolean mentions(String where, String column) {
        return Pattern.compile("(?i)\\b(" + column + "|change)\\b|\\bU&")
                .matcher(where)
                .find();
    }

    private static @Nullable String text(byte @Nullable [] bytes) {
        return bytes == null ? null : new String(bytes, UTF_8);
    }

    /** A verdict for each row, in order. */
    List<Verdict> test(List<ChangeEvent> rows) {
        return rows.isEmpty() ? List.of() : staging.jdbc(connection -> test(connection, rows));
    }

    /** On an error it halves the rows until it has the ones that cause it. */
    private List<Verdict> test(Connection connection, List<ChangeEvent> rows) throws SQLException {
        Object[] columns = sent.stream()
                .map(field -> rows.stream()
                        .map(field.value())
                        .map(value -> value == null ? null : value.toString())
                        .toArray(String[]::new))
                .toArray();
        try {
            return Sql.list(connection, sql, row -> new Verdict(row.getBoolean(1), null), columns);
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            if (rows.size() == 1) {
                return List.of(new Verdict(false, SqlFailures.serverMessage(error)));
            }
            List<Verdict> verdicts = new ArrayList<>(test(connection, rows.subList(0, rows.size() / 2)));
            verdicts.addAll(test(connection, rows.subList(rows.size() / 2, rows.size())));
            return verdicts;
        }
    }
}
