package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One sink's row of {@code relay.sinks}, whose migration explains each field. */
public record SinkRecord(Database staging, Registration pipeline, String name) {
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Former(@Nullable String lane, long[] checkpoints) {}

    /** Gives a pipeline exactly these sinks, each with its lanes. It writes nothing if it has them. */
    public static String declareSql(String pipeline, List<String> sinks) {
        return Sql.withLiterals("""
                delete from relay.sinks where pipeline = %1$s and name <> all (%2$s);
                delete from relay.sweeps where pipeline = %1$s and sink <> all (%2$s);
                insert into relay.sinks (pipeline, name) select %1$s, unnest(%2$s::text[]) on conflict do nothing;
                insert into relay.lanes (pipeline, sink, lane)
                select %1$s, sink, generate_series(0, %3$s) from unnest(%2$s::text[]) sink on conflict do nothing;
                """, pipeline, sinks, Lease.LANES - 1);
    }

    /** This sink and the pipeline's others. */
    List<String> all() {
        return pipeline.definition().sinkNames();
    }

    /** SQL for the {@code relay_seq} up to which the sink needs no row of the queue. */
    String checkpointSql() {
        return "(select relay.checkpoint(%s, %s))".formatted(Sql.literal(pipeline.name()), Sql.literal(name));
    }

    /** Whether the sink has all rows up to this {@code relay_seq}. */
    public boolean hasPassed(long seq) {
        return staging.holds(
                "(select true from %s where relay_seq > %s and relay_seq <= %d order by relay_seq limit 1) is null"
                        .formatted(pipeline.queueSql(), checkpointSql(), seq));
    }

    /** The {@code relay_seq} up to which the sink has the rows of every lane. */
    public long checkpoint() {
        return LongStream.of(checkpoints()).min().orElseThrow();
    }

    /** Each lane's checkpoint, indexed by the lane. */
    long[] checkpoints() {
        String sql = "select checkpoints from relay.sinks where pipeline = ? and name = ?";
        return staging.find(sql, long[].class, pipeline.name(), name).orElseGet(() -> new long[Lease.LANES]);
    }

    /**
     * Comes before a claim. A new revision may put rows in other lanes, as when a key column is retyped. Then only the
     * lowest checkpoint still holds, so the rows that the sink has beyond it are marked.
     */
    void adoptRevision(EventSelect select) {
        staging.transaction(handle -> {
            Former former = staging.find("""
                            select lane_sql, checkpoints from relay.sinks
                            where pipeline = ? and name = ? and (revision < ? or lane_sql is null) for no key update
                            """, Former.class, pipeline.name(), name, pipeline.revision())
                    .orElse(null);
            if (former == null) {
                return;
            }
            long[] checkpoints = former.checkpoints();
            if (former.lane() != null && !former.lane().equals(select.lane())) {
                checkpoints = level(handle.getConnection(), former, select);
            }
            staging.update("""
                    update relay.sinks set revision = greatest(revision, ?), lane_sql = ?, checkpoints = ?
                    where pipeline = ? and name = ?
                    """, pipeline.revision(), select.lane(), checkpoints, pipeline.name(), name);
        });
    }

    private long[] level(Connection connection, Former former, EventSelect select) throws SQLException {
        LongSummaryStatistics span = LongStream.of(former.checkpoints()).summaryStatistics();
        String queue = pipeline.queueSql();
        String between = "%s where relay_seq > %d and relay_seq <= %d"
                .formatted(select.underEveryName(queue, List.of()), span.getMin(), span.getMax());
        // The key itself changes only while the queue is empty, and the former one's columns may be gone.
        if (!Sql.rows(connection, "select from " + between + " limit 1").isEmpty()) {
            Sql.execute(connection, """
                    update %s set relay_done = relay_done || %s::text
                    where relay_seq = any (array(select relay_seq from %s and relay_seq <= (array%s)[1 + %s]))
                    """.formatted(
                            queue, Sql.literal(name), between, Arrays.toString(former.checkpoints()), former.lane()));
        }
        return LongStream.of(former.checkpoints()).map(each -> span.getMin()).toArray();
    }

    String advanceSql(long lanes, long through) {
        return """
                update relay.sinks set checkpoints = array(
                    select case when '%d'::int8 & (1::int8 << (lane::int - 1)) = 0 then seq else greatest(seq, %d) end
                    from unnest(checkpoints) with ordinality was (seq, lane) order by lane)
                where pipeline = %s and name = %s and revision = %d""".formatted(lanes, through, Sql.literal(pipeline.name()), Sql.literal(name), pipeline.revision());
    }

    /** Reserves time for some events under {@code max_rate}, which the sink's workers share. Returns how long to wait. */
    public Duration pace(int events, int perSecond) {
        String sql = """
                update relay.sinks set paced_until = greatest(paced_until, clock_timestamp()) + make_interval(secs => ?)
                where pipeline = ? and name = ? returning (1000 * (extract(epoch from paced_until - clock_timestamp()) - ?))::int8
                """;
        double cost = (double) events / perSecond;
        return Duration.ofMillis(
                staging.find(sql, long.class, cost, pipeline.name(), name, cost).orElse(0L));
    }
}
