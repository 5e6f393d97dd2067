package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;

/** One sink's row of {@code relay.sinks}, whose migration explains each field. */
public record SinkRecord(Database staging, Registration pipeline, String name) {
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

    /** A new revision may put a row in another lane, so only the lowest checkpoint still holds. */
    void adoptRevision() {
        staging.update("""
                update relay.sinks set revision = ?, checkpoints = array_fill((select min(lane) from unnest(checkpoints) lane), '{64}')
                where pipeline = ? and name = ? and revision < ?
                """, pipeline.revision(), pipeline.name(), name, pipeline.revision());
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
