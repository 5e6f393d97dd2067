package dev.relay.source.log;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.KeyOrder;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.staging.Registration;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads from the primary what one column of some staged rows holds there now.
 *
 * @param respelledId the parts of the id whose own spelling in the queue is in doubt
 */
record SourceValues(Database primary, Registration registration, List<Column> id, Set<Column> respelledId) {
    /** Is the same for the usual spellings of a number or a UUID, and for a few other values too. */
    private static final String LOOSELY = "ltrim(translate(lower(%s::text collate \"C\"), '+-{} ', ''), '0')";

    record Staged(long seq, List<@Nullable String> id) {
        static String seqs(List<Staged> rows) {
            return Sql.arrayLiteral(rows.stream().map(Staged::seq).toList());
        }
    }

    /** A row that may be the staged one. It is {@code rewritten} if the change of type was the last to write it. */
    record Found(long seq, String value, boolean rewritten) {}

    /** Finds nothing if Relay may not read the table, or the id has no index for its spellings and the table is too large to scan. */
    List<Found> find(Column column, List<Staged> rows) {
        List<Staged> identified = rows.stream()
                .filter(row -> row.id().stream().allMatch(Objects::nonNull))
                .toList();
        return primary.query(handle -> {
            try {
                return handle.inTransaction(unused -> read(handle.getConnection(), column, identified));
            } catch (SQLException error) {
                if ("42501".equals(error.getSQLState())
                        || SqlFailures.causedByData(error)
                        || (SqlFailures.timedOut(error) && !respelledId.isEmpty())) {
                    return List.of();
                }
                throw error;
            }
        });
    }

    private List<Found> read(Connection connection, Column column, List<Staged> rows) throws SQLException {
        TableName table = registration.queue().table();
        String alias = Sql.identifier(table.name());
        List<String> conditions = new ArrayList<>();
        for (int part = 0; part < id.size(); part++) {
            String name = id.get(part).name();
            String staged = "relay_staged.id" + part;
            if (respelledId.contains(id.get(part))) {
                conditions.add(
                        LOOSELY.formatted(alias + "." + Sql.identifier(name)) + " = " + LOOSELY.formatted(staged));
            } else {
                KeyOrder key = KeyOrder.of(connection, table, List.of(name));
                conditions.add(key.isEqualTo(0, staged + "::" + key.types().get(0)));
            }
        }
        if (!respelledId.isEmpty()) {
            Sql.execute(connection, "set local statement_timeout = '10s'");
        }
        String sql = """
                select relay_staged.seq, format('%%s', %2$s.%3$s),
                       %2$s.xmin = (select xmin from pg_attribute where attrelid = %4$d and attnum = %5$d)
                from unnest(%6$s::int8[], %7$s) relay_staged (seq, %8$s)
                join %1$s %2$s on %9$s
                where %2$s.%3$s is not null
                """.formatted(
                table.sql(),
                alias,
                Sql.identifier(column.name()),
                registration.sourceOid(),
                column.position(),
                Staged.seqs(rows),
                IntStream.range(0, id.size())
                        .mapToObj(part -> Sql.literal(Sql.array(rows.stream()
                                        .map(row -> requireNonNull(row.id().get(part)))))
                                + "::text[]")
                        .collect(joining(", ")),
                IntStream.range(0, id.size()).mapToObj(part -> "id" + part).collect(joining(", ")),
                String.join(" and ", conditions));
        return Sql.list(connection, sql, row -> new Found(row.getLong(1), row.getString(2), row.getBoolean(3)));
    }
}
