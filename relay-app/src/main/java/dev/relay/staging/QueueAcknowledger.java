package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Records what one worker has delivered from the queue. A pipeline's only sink deletes those rows. One of several
 * advances its checkpoints, and rows are deleted once every sink has passed them. One thread at a time.
 */
public final class QueueAcknowledger implements Acknowledger {
    /** The widest range of {@code relay_seq} that one delete covers. */
    private static final long TRIM_SPAN = 100_000;

    private final Database staging;
    private final SinkRecord sink;
    private final Lease lease;
    private final QueueTable queue;
    private final String allSinks;
    private final boolean shared;
    private final Interval idleTrim = new Interval(Duration.ofMillis(500));
    private long lanes;
    private long advanced;
    private long trimmed;

    /** Rows up to here will be deleted as soon as the other sinks allow. */
    private long passed = Long.MAX_VALUE;

    public QueueAcknowledger(SinkRecord sink, Lease lease) {
        this.staging = sink.staging();
        this.sink = sink;
        this.lease = lease;
        this.queue = sink.pipeline().queue();
        this.allSinks = Sql.arrayLiteral(sink.all()) + "::text[]";
        this.shared = sink.all().size() > 1;
    }

    @Override
    public void record(Outcome outcome) {
        if (outcome.isRoutine()) {
            // Losing this in a crash only repeats events, so it need not wait for the disk.
            staging.jdbc(connection -> acknowledge(connection, "off", outcome.seqs(), outcome.through()));
        } else {
            lease.whileHeld(handle -> {
                DeadLetters letters = new DeadLetters(staging, sink.pipeline());
                letters.park(outcome.letters());
                letters.supersede(outcome.superseding());
                acknowledge(handle.getConnection(), "on", outcome.seqs(), outcome.through());
            });
        }
        if (shared) {
            trim(false);
        }
    }

    /** Advances the checkpoints after a read that found no row of this worker's lanes up to {@code through}. */
    public void pass(long through) {
        if (shared && (through > advanced || lanes != lease.lanes())) {
            record(new Outcome(new long[0], through, List.of(), List.of(), false));
        }
        // A sink may have died before its trim, or have left the pipeline.
        if (trimmed < passed && idleTrim.due()) {
            trim(true);
        }
    }

    private boolean acknowledge(Connection connection, String synchronousCommit, long[] seqs, long through)
            throws SQLException {
        String table = queue.table().sql();
        if (!shared) {
            Sql.list(connection, """
                    with deleted as (delete from %s where relay_seq = any (?) and (select relay.is_alive(?)))
                    select set_config('synchronous_commit', ?, true)
                    """.formatted(table), row -> true, seqs, lease.id(), synchronousCommit);
            return true;
        }
        String alive = " and (select relay.is_alive(" + lease.id() + "));\n";
        String sql = "select set_config('synchronous_commit', '" + synchronousCommit + "', true);\n"
                + sink.advanceSql(lease.lanes(), through) + alive;
        // A checkpoint cannot pass an open transaction, so rows that were delivered beyond one are marked instead.
        String beyond = LongStream.of(seqs)
                .filter(seq -> seq > through)
                .mapToObj(String::valueOf)
                .collect(joining(","));
        if (!beyond.isEmpty()) {
            String rows = " where relay_seq = any ('{" + beyond + "}')";
            sql += "update " + table + " set relay_done = relay_done || " + Sql.literal(sink.name()) + "::text" + rows
                    + alive + "delete from " + table + rows + " and relay_done @> " + allSinks;
        }
        Sql.execute(connection, sql);
        lanes = lease.lanes();
        advanced = through;
        return true;
    }

    /** Deletes rows that every sink has passed. While there is work, that is left to the sink that is furthest behind. */
    private void trim(boolean anyway) {
        // The revision is checked because setup may have just added a sink, which still needs these rows.
        String sql = """
                select %s, coalesce(min(relay.checkpoint(name, sink)), 0) from relay.pipelines, unnest(%s) sink where name = ? and revision = ?
                """.formatted(sink.checkpointSql(), allSinks);
        Registration pipeline = sink.pipeline();
        long[] checkpoints = staging.rows(
                        sql, row -> new long[] {row.getLong(1), row.getLong(2)}, pipeline.name(), pipeline.revision())
                .get(0);
        long own = checkpoints[0];
        long byAll = checkpoints[1];
        passed = Math.max(own, advanced);
        if (byAll <= trimmed || (own > byAll && !anyway)) {
            return;
        }
        long from = byAll - trimmed > TRIM_SPAN ? Math.min(byAll, queue.oldest(staging) - 1) : trimmed;
        long to = Math.min(byAll, from + TRIM_SPAN);
        staging.execute("""
                select set_config('synchronous_commit', 'off', true); delete from %s where relay_seq > %d and relay_seq <= %d
                """.formatted(queue.table().sql(), from, to));
        trimmed = to;
        if (to < byAll) {
            idleTrim.expire();
        }
    }
}
