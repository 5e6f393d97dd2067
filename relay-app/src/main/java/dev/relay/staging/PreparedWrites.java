package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.PreparedStatement;
import java.util.List;

/** One sink's rows of {@code relay.prepared_writes}, whose migration explains each field. */
public final class PreparedWrites {
    /**
     * What is finished once the sink has committed a write.
     *
     * @param seqs in ascending order
     * @param retried whether they are dead letters rather than rows of the queue
     * @param superseding as in {@link Acknowledger.Outcome}
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Write(long[] seqs, boolean retried, List<Acknowledger.Letter> superseding) {}

    private final Database staging;
    private final Registration pipeline;
    private final String sink;

    public PreparedWrites(SinkRecord sink) {
        this.staging = sink.staging();
        this.pipeline = sink.pipeline();
        this.sink = sink.name();
    }

    /**
     * Workers must be able to drain a full disk, so the table is given two megabytes beforehand. These rows break the
     * foreign key and are rolled back, and vacuum then frees their pages without giving them up.
     */
    public void reserveSpace() {
        staging.execute("""
                do $$ begin
                    insert into relay.prepared_writes
                    select -1, gen_random_uuid(), '', 0, '{}', false, '{}', array(select md5(random()::text) from generate_series(1, 200))
                    from generate_series(1, 300) where pg_total_relation_size('relay.prepared_writes') < 2000000;
                exception when foreign_key_violation then
                    null;
                end $$""");
    }

    /**
     * Records a write in place of the worker's last one, which it has acknowledged or which was aborted. The commit waits
     * for the disk, and so also flushes that acknowledgement and the rows themselves. No crash can give their numbers
     * to other rows from then on.
     */
    public void prepare(long worker, String receipt, Write write, String replaced) {
        boolean recorded = staging.jdbc(connection -> {
            // A worker that has lost its lease has had its acknowledgement ignored, so its last write must stay.
            try (PreparedStatement insert = connection.prepareStatement("""
                    with held as (select id from relay.workers
                                  where id = ? and relay.is_alive(id) and set_config('synchronous_commit', 'on', true) = 'on'),
                         replaced as (delete from relay.prepared_writes where worker = (table held) and receipt = ?)
                    insert into relay.prepared_writes (worker, receipt, sink, queue_oid, seqs, retried, superseding_seqs, superseding_keys)
                    select id, ?, ?, ?, ?::text::int8multirange, ?, ?::int8[], ?::text[] from held
                    """)) {
                List<Acknowledger.Letter> later = write.superseding();
                insert.setLong(1, worker);
                insert.setString(2, replaced);
                insert.setString(3, receipt);
                insert.setString(4, sink);
                insert.setLong(5, pipeline.identity().queueOid());
                insert.setString(6, ranges(write.seqs()));
                insert.setBoolean(7, write.retried());
                insert.setObject(
                        8, later.stream().mapToLong(Acknowledger.Letter::seq).toArray());
                insert.setObject(9, later.stream().map(Acknowledger.Letter::key).toArray(String[]::new));
                return insert.executeUpdate() > 0;
            }
        });
        if (!recorded) {
            throw Failure.unavailable("this worker has lost its lease, and leaves its batch to its successor.");
        }
    }

    /** A lone worker's batch is one run of numbers, which keeps its row small. */
    private static String ranges(long[] seqs) {
        StringBuilder text = new StringBuilder("{");
        for (int first = 0, last = 0; last < seqs.length; last++) {
            if (last + 1 == seqs.length || seqs[last + 1] != seqs[last] + 1) {
                text.append(first == 0 ? "[" : ",[")
                        .append(seqs[first])
                        .append(',')
                        .append(seqs[last])
                        .append(']');
                first = last + 1;
            }
        }
        return text.append('}').toString();
    }

    public List<String> receipts(long worker) {
        return staging.list(
                "select receipt from relay.prepared_writes where worker = ? and sink = ?", String.class, worker, sink);
    }

    /**
     * Acknowledges a write that the sink has committed. That is harmless if the worker has done so itself. It needs no
     * lease, since the rows' numbers are on disk, but they mean nothing in a queue that has been made again.
     */
    public void acknowledge(long worker, String receipt) {
        String write = Sql.withLiterals("""
                (select * from relay.prepared_writes where worker = %s and receipt = %s
                 and queue_oid = (select queue_oid from relay.pipelines where name = %s)) write\
                """, worker, receipt, pipeline.name());
        String seqs = "select generate_series(lower(run), upper(run) - 1) from " + write + ", unnest(seqs) run";
        staging.transaction(handle -> {
            Sql.execute(handle.getConnection(), """
                    delete from relay.dead_letters where pipeline = %1$s and sink = %2$s and seq = any (array(%3$s where retried));
                    delete from %4$s where relay_seq = any (array(%3$s where not retried))
                        and (relay_done || %2$s::text) @> array(select name from relay.sinks where pipeline = %1$s);
                    update %4$s set relay_done = relay_done || %2$s::text where relay_seq = any (array(%3$s where not retried))
                    """.formatted(
                            Sql.literal(pipeline.name()), Sql.literal(sink), seqs, pipeline.queueSql()));
            String superseding = "select unnest(superseding_seqs), sink, unnest(superseding_keys), null from " + write;
            new DeadLetters(staging, pipeline).supersede(staging.list(superseding, Acknowledger.Letter.class));
        });
    }
}
