package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import dev.relay.event.PendingEvent;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The dead letters of one sink that an operator has asked to retry. They are sent from where they are, by the worker
 * that owns their lane, and their key stays parked until the last has gone. So nothing in the queue overtakes them.
 */
public final class RetryReader implements Acknowledger {
    private final Database staging;
    private final String pipeline;
    private final List<String> sinks;
    private final String sink;
    private final Lease lease;
    private final EventSelect select;
    private final String source;

    public RetryReader(SinkRecord record, Lease lease, EventSelect select) {
        Registration pipeline = record.pipeline();
        this.staging = record.staging();
        this.pipeline = pipeline.name();
        this.sinks = record.all();
        this.sink = record.name();
        this.lease = lease;
        this.select = select;
        Stream<String> names = select.queueFormat().columns().stream().flatMap(column -> column.names().stream());
        String columns = names.map(name -> "staged." + Sql.identifier(name)).collect(joining(", "));
        // A truncate that another worker is delivering must not be overtaken by a row that it supersedes.
        String barrier = pipeline.isLog()
                ? ""
                : "and r.head < all (select relay_seq from %s where barrier and relay_seq > %s)"
                        .formatted(pipeline.queueSql(), record.checkpointSql());
        this.source =
                """
                (select d.seq as relay_seq, d.failed_at as relay_at, d.replay as relay_replay, null::text[] as relay_done, %s
                 from relay.dead_letters d, jsonb_populate_record(null::%s, d.event) staged
                 where d.pipeline = %s and d.sink = %s
                   and exists (select from relay.retries r where r.pipeline = d.pipeline and r.sink = d.sink
                               and hashtext(r.key) = hashtext(d.key) and r.key = d.key %s offset 0)) letters
                """.formatted(columns, pipeline.queueSql(), Sql.literal(pipeline.name()), Sql.literal(sink), barrier);
    }

    public List<PendingEvent> read(EventSelect.Limit limit) {
        List<PendingEvent> events =
                select.read(source, select.inLanes(lease.lanes()), limit).events();
        if (events.isEmpty()) {
            forgetFinished();
        }
        return events;
    }

    @Override
    public void record(Outcome outcome) {

        long[] kept = outcome.letters().stream().mapToLong(Letter::seq).toArray();
        String[] errors = outcome.letters().stream().map(Letter::error).toArray(String[]::new);
        Map<String, ?> named =
                Map.of("pipeline", pipeline, "sink", sink, "seqs", outcome.seqs(), "kept", kept, "errors", errors);
        lease.whileHeld(handle -> staging.update("""
                with sent as (delete from relay.dead_letters where pipeline = :pipeline and sink = :sink
                              and seq in (select unnest(:seqs) except select unnest(:kept))),
                     rejected as (update relay.dead_letters d set error = again.error, failed_at = now()
                                  from unnest(:kept, :errors) again (seq, error)
                                  where pipeline = :pipeline and sink = :sink and d.seq = again.seq and again.error is not null returning d.key)
                delete from relay.retries r using rejected
                where pipeline = :pipeline and sink = :sink and hashtext(r.key) = hashtext(rejected.key) and r.key = rejected.key
                """, named));
    }

    /** Also forgets requests for a sink that has left the pipeline, which no worker would ever finish. */
    private void forgetFinished() {
        staging.update("""
                delete from relay.retries r where pipeline = ? and (sink <> all (?) or not exists (
                    select from relay.dead_letters d where d.pipeline = r.pipeline and d.sink = r.sink
                    and hashtext(d.key) = hashtext(r.key) and d.key = r.key))
                """, pipeline, sinks.toArray(String[]::new));
    }
}
