package dev.relay.staging;

import dev.relay.postgres.Database;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What waits in a queue, for any sink or for one, with the server's statistics of the queue.
 *
 * @param estimated whether there are too many events to count
 * @param oldestAge null while the queue is empty
 * @param staged how many rows have entered the queue, from all processes. A crash of staging resets it.
 * @param removed likewise, how many have left it
 */
public record Backlog(
        long events,
        boolean estimated,
        @Nullable Duration oldestAge,
        long deadLetters,
        long bytes,
        long staged,
        long removed) {

    /** With a null sink, it counts the rows that any sink still lacks. */
    public static Backlog of(Database staging, String pipeline, @Nullable String sink) {
        return staging.query(handle -> handle.select("""
                        select events, estimated, (1000 * extract(epoch from clock_timestamp() - oldest_at))::int8,
                               (select count(*) from relay.dead_letters where pipeline = name and sink = coalesce(?, sink)),
                               pg_total_relation_size(queue_oid::oid), n_tup_ins, n_tup_del
                        from relay.pipelines cross join relay.measure_queue(name, relay.checkpoint(name, ?))
                        left join pg_stat_user_tables on relid = queue_oid::oid
                        where name = ?
                        """, sink, sink, pipeline)
                .map((row, context) -> new Backlog(
                        row.getLong(1),
                        row.getBoolean(2),
                        row.getObject(3) == null ? null : Duration.ofMillis(row.getLong(3)),
                        row.getLong(4),
                        row.getLong(5),
                        row.getLong(6),
                        row.getLong(7)))
                .findOne()
                .orElse(new Backlog(0, false, null, 0, 0, 0, 0)));
    }
}
