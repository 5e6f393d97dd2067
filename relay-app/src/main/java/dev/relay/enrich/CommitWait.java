package dev.relay.enrich;

import dev.relay.event.Column;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.SqlFailures;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Waits until the primary shows the transactions of a batch. Replication sends a commit once it is in the WAL, but the
 * primary's own readers see it a moment later, or much later while a synchronous standby is slow.
 */
final class CommitWait {
    /** How long a statement that may be an autocommit one, just finishing, is waited for. */
    private static final Duration GRACE = Duration.ofMillis(250);

    /** To look up so many rows costs the primary more than to list its locks. */
    private static final int MANY_EVENTS = 500;

    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /**
     * The transactions that have written to the table and may be committing. They hold their locks until all can see
     * their rows. One that is idle, or waits for a lock, a client or a timer, has not written its commit yet.
     */
    private static final String WRITERS = """
            select distinct l.virtualtransaction,
                   case when a.wait_event = 'SyncRep' or a.query ~* '^\\s*(commit|end)' or l.pid is null then 'committing'
                        when a.state is null or a.state = 'disabled' then 'hidden'
                        else 'running' end
            from pg_locks l left join pg_stat_activity a on a.pid = l.pid
            where l.mode = 'RowExclusiveLock' and l.granted
              and l.database = (select oid from pg_database where datname = current_database())
              and l.relation in (select :table::oid union all select relid from pg_partition_tree(:table::oid))
              and case when l.pid is null
                       then exists (select from pg_stat_activity where state = 'active' and query ~* '^\\s*commit\\s+prepared')
                       else a.backend_xid is not null and coalesce(a.state, '') not like 'idle%'
                            and coalesce(a.wait_event_type, '') not in ('Lock', 'Client', 'Timeout') end
            """;

    private final Database primary;
    private final OwnTable table;
    private final long tableOid;
    private final RowLookup.Events ids;
    private @Nullable Boolean idIsUnique;

    CommitWait(Database primary, OwnTable table, long tableOid, RowLookup.Events ids) {
        this.primary = primary;
        this.table = table;
        this.tableOid = tableOid;
        this.ids = ids;
    }

    void untilVisible(List<PendingEvent> batch) {
        List<PendingEvent> live =
                batch.stream().filter(event -> !event.staged().replay()).toList();
        if (live.isEmpty() || (live.size() >= MANY_EVENTS && writers().isEmpty()) || allVisible(live)) {
            return;
        }
        // A row that cannot be seen was either deleted again or is still committing. Later writers are not ours.
        Map<String, String> writers = writers();
        long start = System.nanoTime();
        for (long pause = 1; !writers.isEmpty(); pause = Math.min(2 * pause, 50)) {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (waited.compareTo(GRACE) > 0 && writers.values().stream().allMatch("running"::equals)) {
                return;
            }
            if (waited.compareTo(TIMEOUT) > 0) {
                throw Failure.unavailable(
                        writers.containsValue("hidden")
                                ? "delivery cannot tell whether an open transaction on " + primary
                                        + " is committing, and waits for it. Grant pg_read_all_stats to Relay's role there."
                                : "delivery waits for a commit to finish on " + primary
                                        + ". Check its synchronous standbys.");
            }
            Waits.sleep(Duration.ofMillis(pause));
            Map<String, String> now = writers();
            now.keySet().retainAll(writers.keySet());
            writers = now.isEmpty() || allVisible(live) ? Map.of() : now;
        }
    }

    private Map<String, String> writers() {
        return primary.map(WRITERS, Map.of("table", tableOid));
    }

    /** False also where the ids cannot be looked up cheaply, or at all. */
    private boolean allVisible(List<PendingEvent> events) {
        List<List<String>> keys =
                events.stream().map(ids::key).filter(Objects::nonNull).toList();
        if (!idIsUnique() || keys.size() < events.size() || table.lastSeen().isEmpty()) {
            return false;
        }
        // DDL waits for the table's writers. So if this description is out of date, their commits are visible anyway.
        OwnTable.Current seen = table.lastSeen().orElseThrow();
        String sql =
                """
                select set_config('lock_timeout', '%s', true), set_config('plan_cache_mode', 'force_custom_plan', true);
                select count(*) from %s where exists (select from %s where %s)
                """.formatted(PrimaryReads.LOCK_TIMEOUT, seen.from(), seen.key().from(), seen.matches());
        return primary.jdbc(connection -> {
            try (PreparedStatement count = connection.prepareStatement(sql)) {
                seen.key().bind(count, keys);
                count.execute();
                count.getMoreResults();
                ResultSet row = count.getResultSet();
                return row.next() && row.getInt(1) == events.size();
            } catch (SQLException error) {
                // The table is being altered, or has been renamed or retyped since these rows were staged.
                if (SqlFailures.causedByStatementOrData(error)
                        || primary.failure(error).isContention()) {
                    table.forget();
                    return false;
                }
                throw error;
            }
        });
    }

    private boolean idIsUnique() {
        if (idIsUnique == null) {
            int[] positions = table.key().stream().mapToInt(Column::position).toArray();
            idIsUnique = primary.one("""
                            select exists (select from pg_index where indrelid = ?::oid and indisunique and indisvalid
                                           and indpred is null and (indkey::int2[])[0 : indnkeyatts - 1]::int[] <@ ?)
                            """, boolean.class, tableOid, positions);
        }
        return idIsUnique;
    }
}
