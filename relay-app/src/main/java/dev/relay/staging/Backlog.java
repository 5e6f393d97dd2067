package dev.relay.staging;

import dev.relay.postgres.Database;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What waits in a queue, for any sink or for one, with the server's statistics of the queue.
 *
 * @param estimated whether there are too many events to count
 * @param staged how many rows have entered the queue, from all processes. A crash of staging resets it.
 * @param removed likewise, how many have left it
 */
public record Backlog(
        long events,
        boolean estimated,
        @Nullable Long oldestMillis,
        long deadLetters,
        long bytes,
        long staged,
        long removed) {

    /** With a null sink, it counts the rows that any sink still lacks. */
    public static Backlog of(Database staging, String pipeline, @Nullable String sink) {
        String sql = """
                        select events, estimated, (1000 * extract(epoch from clock_timestamp() - oldest_at))::int8,
                               (select count(*) from relay.dead_letters where pipeline = name and sink = coalesce(?, sink)),
                               pg_total_relation_size(queue_oid::oid), n_tup_ins, n_tup_del
                        from relay.pipelines cross join relay.measure_queue(name, relay.checkpoint(name, ?))
                        left join pg_stat_user_tables on relid = queue_oid::oid
                        where name = ?
                        """;
        return staging.find(sql, Backlog.class, sink, sink, pipeline).orElse(new Backlog(0, false, null, 0, 0, 0, 0));
    }

    /** Null while the queue is empty. */
    public @Nullable Duration oldestAge() {
        return oldestMillis == null ? null : Duration.ofMillis(oldestMillis);
    }
}
