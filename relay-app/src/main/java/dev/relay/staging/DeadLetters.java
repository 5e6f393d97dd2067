package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.Acknowledger.Letter;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One pipeline's dead letters. A key is parked for a sink while it has any. */
public record DeadLetters(Database staging, Registration pipeline) {
    private static final String FOLLOWS = "waits behind an earlier dead letter of its key";

    /** Requests a retry of the dead letters that meet the condition filled in, and returns their number. */
    private static final String REQUEST_RETRIES = """
            with chosen as (select sink, key from relay.dead_letters d where pipeline = :pipeline and %s),
            requested as (insert into relay.retries (pipeline, sink, key, head)
                select :pipeline, sink, key, coalesce((select head from relay.streams where pipeline = :pipeline for share), 0)
                from (table chosen except select sink, key from relay.retries where pipeline = :pipeline) fresh)
            select count(*) from chosen
            """;

    private static final String CHOSEN = "key = coalesce(:key, key) and sink = coalesce(:sink, sink)";

    /** The letters that a command works on. Null stands for every key, or every sink. */
    public record Choice(@Nullable String key, @Nullable String sink) {}

    /** The letters of one key for one sink. The error is the first letter's. */
    public record Parked(String sink, String key, long events, Instant failedAt, String error, boolean retrying) {}

    /** Copies rows from the queue. The caller's transaction deletes or marks them. */
    void park(List<Acknowledger.Letter> letters) {
        staging.update(
                """
                insert into relay.dead_letters (pipeline, sink, key, event, error, seq, replay)
                select :pipeline, letter.sink, letter.key, to_jsonb(queued.*) - %s::text[], coalesce(letter.error, %s), letter.seq, queued.relay_replay is true
                from unnest(:seqs, :sinks, :keys, :errors) letter (seq, sink, key, error) join %s queued on queued.relay_seq = letter.seq
                on conflict do nothing
                """.formatted(Sql.arrayLiteral(QueueTable.OWN_COLUMNS), Sql.literal(FOLLOWS), pipeline.queueSql()),
                columns(letters));
    }

    private Map<String, Object> columns(List<Acknowledger.Letter> letters) {
        long[] seqs = letters.stream().mapToLong(Letter::seq).toArray();
        String[] sinks = letters.stream().map(Letter::sink).toArray(String[]::new);
        String[] keys = letters.stream().map(Letter::key).toArray(String[]::new);
        String[] errors = letters.stream().map(Letter::error).toArray(String[]::new);
        return Map.of("pipeline", pipeline.name(), "seqs", seqs, "sinks", sinks, "keys", keys, "errors", errors);
    }

    /** Deletes the older dead letters of each event's key. For a truncate, it deletes those of the whole table. */
    void supersede(List<Acknowledger.Letter> later) {
        if (later.isEmpty()) {
            return;
        }
        staging.update("""
        with later as (select * from unnest(:seqs, :sinks, :keys) later (seq, sink, key)),
             truncated as (delete from relay.dead_letters d using (select * from later where key like '% ') later
                           where pipeline = :pipeline and d.sink = later.sink and d.seq < later.seq
                             and starts_with(d.key, later.key))
        delete from relay.dead_letters d using later
        where pipeline = :pipeline and d.sink = later.sink and d.seq < later.seq
          and hashtext(d.key) = hashtext(later.key) and d.key = later.key
        """, columns(later));
    }

    /** Those of the keys that are parked for a sink. */
    public Set<String> parkedAmong(String sink, Set<String> keys) {
        return Set.copyOf(staging.list("""
                select wanted.key from unnest(?) wanted (key), lateral (
                    select from relay.dead_letters
                    where pipeline = ? and sink = ? and hashtext(key) = hashtext(wanted.key) and key = wanted.key limit 1) parked
                """, String.class, keys.toArray(String[]::new), pipeline.name(), sink));
    }

    private Map<String, ?> parameters(Choice choice) {
        Map<String, @Nullable Object> named = new HashMap<>();
        named.put("pipeline", pipeline.name());
        named.put("key", choice.key());
        named.put("sink", choice.sink());
        return named;
    }

    /** Oldest first. */
    public List<Parked> list(Choice choice) {
        return staging.list("""
                select sink, key, count(*), min(failed_at), (array_agg(error order by seq))[1], exists (
                    select from relay.retries r where (r.pipeline, r.sink) = (d.pipeline, d.sink) and hashtext(r.key) = hashtext(d.key) and r.key = d.key)
                from relay.dead_letters d where pipeline = :pipeline and %s
                group by pipeline, sink, key order by min(seq), sink
                """.formatted(CHOSEN), Parked.class, parameters(choice));
    }

    /** Asks the workers to send letters again, and returns how many that is. */
    public long retry(Choice choice, List<String> sinks) {
        String sql = REQUEST_RETRIES.formatted(CHOSEN + " and sink = any (:sinks)");
        return staging.one(sql, long.class, parameters(choice), Map.of("sinks", sinks.toArray(String[]::new)));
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
        String sql = REQUEST_RETRIES.formatted("""
                        sink = :sink and error = any (:reasons) and not exists (
                            select from relay.dead_letters earlier
                            where earlier.pipeline = d.pipeline and earlier.sink = d.sink and earlier.seq < d.seq
                              and hashtext(earlier.key) = hashtext(d.key) and earlier.key = d.key)
                        """);
        staging.one(
                sql,
                long.class,
                Map.of("pipeline", pipeline.name(), "sink", sink, "reasons", reasons.toArray(String[]::new)));
    }

    /** Returns how many letters were deleted. */
    public long discard(Choice choice) {
        return staging.update("""
                with requests as (delete from relay.retries where pipeline = :pipeline and %1$s)
                delete from relay.dead_letters where pipeline = :pipeline and %1$s
                """.formatted(CHOSEN), parameters(choice));
    }

    /** Deletes each sink's first letter of a key, unless that one has never failed. Returns how many it deleted. */
    public long discardFirst(Choice choice) {
        return staging.update("""
                delete from relay.dead_letters where error <> :follows and (pipeline, sink, seq) in (
                    select pipeline, sink, min(seq) from relay.dead_letters where pipeline = :pipeline and %s
                    group by pipeline, sink, key)
                """.formatted(CHOSEN), parameters(choice), Map.of("follows", FOLLOWS));
    }

    /** Gives the letters in order, each as one line of JSON, and returns how many there are. */
    public long show(Choice choice, Consumer<String> lines) {
        // The reader may be a pager, which keeps the transaction waiting.
        return staging.inTransaction(handle -> {
            handle.execute("set local idle_in_transaction_session_timeout = 0; set local tcp_user_timeout = 0");
            return handle.select("""
                select jsonb_build_object('sink', sink, 'key', key, 'seq', seq, 'failed_at', failed_at, 'error', error, 'event', event)
                from (select * from relay.dead_letters where pipeline = :pipeline and %s order by seq, sink) letters
                """.formatted(CHOSEN))
                    .bindMap(parameters(choice))
                    .setFetchSize(20)
                    .mapTo(String.class)
                    .reduce(0L, (count, line) -> {
                        lines.accept(line);
                        return count + 1;
                    });
        });
    }

    public long count() {
        return staging.one("select count(*) from relay.dead_letters where pipeline = ?", long.class, pipeline.name());
    }

    public boolean retriesPending() {
        return staging.exists("select from relay.retries where pipeline = ?", pipeline.name());
    }
}
