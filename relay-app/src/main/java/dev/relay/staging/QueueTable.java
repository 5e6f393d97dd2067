package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A pipeline's queue in staging. Its sequence is not owned by the table, so TRUNCATE cannot restart it.
 *
 * @param capture names the sequence
 */
public record QueueTable(TableName table, String capture) {
    public static final List<String> OWN_COLUMNS = List.of("relay_seq", "relay_at", "relay_replay", "relay_done");

    public String sequence() {
        return "relay." + Sql.identifier(capture);
    }

    /** Makes the queue, or gives a table that is already there the columns that it lacks. */
    public String createSql(List<Column> columns) {
        String own = columns.stream()
                .map(column -> "    add column if not exists %s %s,\n"
                        .formatted(Sql.identifier(column.name()), column.stagedAs()))
                .collect(joining());
        // Vacuum is due by a count of dead rows, not a share, and never takes the lock that truncating needs.
        // Replication evaluates each default anew for each row, so the last two columns have none.
        return """
                create schema if not exists %s;
                create sequence if not exists %s;
                grant usage, select on sequence %2$s to public;
                create table if not exists %s ();
                alter table %3$s
                    set (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000,
                         autovacuum_vacuum_insert_threshold = -1, vacuum_truncate = false),
                %s    add column if not exists relay_seq bigint not null primary key,
                    add column if not exists relay_at timestamptz not null default now(),
                    add column if not exists relay_replay boolean,
                    add column if not exists relay_done text[];
                alter table %3$s alter column relay_seq set default nextval(%s);
                """.formatted(Sql.identifier(table.schema()), sequence(), table.sql(), own, Sql.literal(sequence()));
    }

    /** The highest {@code relay_seq} handed out, to a committed row or not. */
    public long head(Database staging) {
        return staging.rows(headSql(), row -> row.getLong(1)).get(0);
    }

    String headSql() {
        return "select case when is_called then last_value else 0 end from " + sequence();
    }

    /** The lowest {@code relay_seq} that waits, or Long.MAX_VALUE if the queue is empty. */
    public long oldest(Database staging) {
        return Long.parseLong(
                staging.value("select coalesce(min(relay_seq), %d) from %s".formatted(Long.MAX_VALUE, table.sql())));
    }

    /** How long a row has waited. Empty if it has gone. */
    public Optional<Duration> age(Database staging, long seq) {
        String sql =
                "select extract(epoch from now() - relay_at) * 1e9 from %s where relay_seq = ? and isfinite(relay_at)";
        return staging.rows(sql.formatted(table.sql()), row -> Duration.ofNanos((long) row.getDouble(1)), seq).stream()
                .findAny();
    }

    /** The range from the oldest row to the head is a cheap upper bound. Rows are counted only if that is too high. */
    public boolean holdsAtMost(Database staging, long events) {
        return head(staging) - events < oldest(staging)
                || staging.holds("not exists (select from %s offset %d limit 1)".formatted(table.sql(), events));
    }
}
