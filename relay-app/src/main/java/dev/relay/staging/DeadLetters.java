package dev.relay.staging;

import dev.relay.postgres.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.Query;
import org.jspecify.annotations.Nullable;

/** One pipeline's dead letters. A key is parked for a sink while it has any. */
public final class DeadLetters {
    private static final String FOLLOWS = "waits behind an earlier dead letter of its key";

    /** Requests a retry of the dead letters that meet the condition filled in, and returns their number. */
    private static final String REQUEST_RETRIES = """
            with chosen as (select sink, key from relay.dead_letters d where pipeline = :pipeline and %s),
            requested as (insert into relay.retries (pipeline, sink, key, head)
                select :pipeline, sink, key, coalesce((select head from relay.streams where pipeline = :pipeline for share), 0)
                from (table chosen except select sink, key from relay.retries where pipeline = :pipeline) fresh)
            select count(*) from chosen
            """;

    /** The letters of one key for one sink. The error is the first letter's. */
    public record Parked(String sink, String key, long events, Instant failedAt, String error, boolean retrying) {}

    private final Database staging;
    private final Registration pipeline;

    public DeadLetters(Database staging, Registration pipeline) {
        this.staging = staging;
        this.pipeline = pipeline;
    }

    /** Copies rows from the queue. The caller's transaction deletes or marks them. */
    void park(Connection connection, List<Acknowledger.Letter> letters) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement(
                """
                insert into relay.dead_letters (pipeline, sink, key, event, error, seq, replay)
                select ?, letter.sink, letter.key, to_jsonb(queued.*) - ?::text[], letter.error, letter.seq,
                       queued.relay_replay is true
                from unnest(?::int8[], ?::text[], ?::text[], ?::text[]) letter (seq, sink, key, error)
                join %s queued on queued.relay_seq = letter.seq
                on conflict do nothing
                """.formatted(pipeline.queue().table().sql()))) {
            insert.setString(1, pipeline.name());
            insert.setObject(2, QueueTable.OWN_COLUMNS.toArray(String[]::new));
            insert.setObject(
                    3, letters.stream().mapToLong(Acknowledger.Letter::seq).toArray());
            insert.setObject(4, letters.stream().map(Acknowledger.Letter::sink).toArray(String[]::new));
            insert.setObject(5, letters.stream().map(Acknowledger.Letter::key).toArray(String[]::new));
            insert.setObject(
                    6,
                    letters.stream()
                            .map(letter -> Objects.toString(letter.error(), FOLLOWS))
                            .toArray(String[]::new));
            insert.executeUpdate();
        }
    }

    /** Deletes the older dead letters of each event's key. For a truncate, it deletes those of the whole table. */
    void supersede(Handle handle, List<Acknowledger.Letter> later) {
        if (later.isEmpty()) {
            return;
        }
        handle.createUpdate("""
        with later as (select * from unnest(:seqs, :sinks, :keys) later (seq, sink, key)),
             truncated as (delete from relay.dead_letters d using (select * from later where key like '% ') later
                           where pipeline = :pipeline and d.sink = later.sink and d.seq < later.seq
                             and starts_with(d.key, later.key))
        delete from relay.dead_letters d using later
        where pipeline = :pipeline and d.sink = later.sink and d.seq < later.seq
          and hashtext(d.key) = hashtext(later.key) and d.key = later.key
        """)
                .bind("pipeline", pipeline.name())
                .bind("seqs", later.stream().mapToLong(Acknowledger.Letter::seq).toArray())
                .bindArray(
                        "sinks",
                        String.class,
                        later.stream().map(Acknowledger.Letter::sink).toList())
                .bindArray(
                        "keys",
                        String.class,
                        later.stream().map(Acknowledger.Letter::key).toList())
                .execute();
    }

    /** Those of the keys that are parked for a sink. */
    public Set<String> parkedAmong(String sink, Set<String> keys) {
        return staging.query(handle -> handle.createQuery("""
                        select wanted.key from unnest(:keys) wanted (key), lateral (
                            select from relay.dead_letters
                            where pipeline = :pipeline and sink = :sink and hashtext(key) = hashtext(wanted.key) and key = wanted.key
                            limit 1) parked
                        """)
                .bindArray("keys", String.class, keys)
                .bind("pipeline", pipeline.name())
                .bind("sink", sink)
                .mapTo(String.class)
                .set());
    }

    /** Oldest first. A null key, here and below, means all. */
    public List<Parked> list(@Nullable String key) {
        return staging.query(handle -> forKey(handle, key, """
                        select sink, key, count(*), min(failed_at), (array_agg(error order by seq))[1],
                               exists (select from relay.retries r where r.pipeline = :pipeline and r.sink = d.sink
                                       and hashtext(r.key) = hashtext(d.key) and r.key = d.key)
                        from relay.dead_letters d where pipeline = :pipeline and key = coalesce(:key, key)
                        group by sink, key order by min(seq), sink
                        """)
                .map((row, context) -> new Parked(
                        row.getString(1),
                        row.getString(2),
                        row.getLong(3),
                        row.getObject(4, OffsetDateTime.class).toInstant(),
                        row.getString(5),
                        row.getBoolean(6)))
                .list());
    }

    /** Asks the workers to send letters again, and returns how many that is. */
    public long retry(@Nullable String key, List<String> sinks) {
        return staging.query(handle -> forKey(
                        handle, key, REQUEST_RETRIES.formatted("key = coalesce(:key, key) and sink = any (:sinks)"))
                .bindArray("sinks", String.class, sinks)
                .mapTo(long.class)
                .one());
    }

    /** Why a sink's letters failed. Where there are very many reasons, each call gives another sample of them. */
    public List<String> reasons(String sink) {
        return staging.list("""
                        select error from relay.dead_letters where pipeline = ? and sink = ? and error <> ?
                        group by error order by random() limit 1000
                        """, String.class, pipeline.name(), sink, FOLLOWS);
    }

    /** Asks the workers to send again the keys whose first letter failed for one of these reasons. */
    public void retryFor(String sink, List<String> reasons) {
        staging.query(handle -> handle.createQuery(REQUEST_RETRIES.formatted("""
                        sink = :sink and error = any (:reasons) and not exists (
                            select from relay.dead_letters earlier
                            where earlier.pipeline = d.pipeline and earlier.sink = d.sink and earlier.seq < d.seq
                              and hashtext(earlier.key) = hashtext(d.key) and earlier.key = d.key)
                        """))
                .bind("pipeline", pipeline.name())
                .bind("sink", sink)
                .bindArray("reasons", String.class, reasons)
                .mapTo(long.class)
                .one());
    }

    /** Returns how many letters were deleted. */
    public long discard(@Nullable String key) {
        return staging.query(
                handle -> forKey(handle, key, """
                        with requests as (delete from relay.retries where pipeline = :pipeline and key = coalesce(:key, key)),
                        letters as (delete from relay.dead_letters where pipeline = :pipeline and key = coalesce(:key, key) returning 1)
                        select count(*) from letters
                        """).mapTo(long.class).one());
    }

    public long count() {
        return staging.one("select count(*) from relay.dead_letters where pipeline = ?", long.class, pipeline.name());
    }

    public boolean retriesPending() {
        return staging.one(
                "select exists (select from relay.retries where pipeline = ?)", boolean.class, pipeline.name());
    }

    private Query forKey(Handle handle, @Nullable String key, String sql) {
        return handle.createQuery(sql).bind("pipeline", pipeline.name()).bind("key", key);
    }
}
