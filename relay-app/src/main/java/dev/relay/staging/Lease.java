package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Queries;
import dev.relay.postgres.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.HandleConsumer;

/**
 * One worker's claim on its share of a sink's lanes. A key always hashes to the same lane and a lane has one
 * owner, which is what keeps a key's events in order. Sets of lanes are the bits of a long.
 */
public final class Lease {
    public static final int LANES = Long.SIZE;

    /** A lease is {@code current} while it is alive and the pipeline's revision is the one that it began under. */
    public record Standing(boolean current, boolean hasDeadLetters, boolean paused) {}

    /**
     * The workers of this sink and of removed sinks, oldest first. No lane counts as free while a worker of an older
     * revision is listed, because that worker may hash the same keys to other lanes.
     */
    public record Fleet(List<Long> alive, List<Long> dead, boolean hasFreeLanes, boolean hasRetries) {}

    private final Database staging;
    private final String process;
    private final SinkRecord sink;
    private final Registration pipeline;
    private final String[] allSinks;
    private final long id;
    private long lanes;

    /** The caller opens its sink under the id before it calls {@link #enlist}, and releases the id to end the lease. */
    public Lease(SinkRecord sink, LeaseId id) {
        this.staging = sink.staging();
        this.sink = sink;
        this.allSinks = sink.all().toArray(String[]::new);
        this.process = id.process();
        this.pipeline = sink.pipeline();
        this.id = id.get();
    }

    public long id() {
        return id;
    }

    public long lanes() {
        return lanes;
    }

    public void enlist() {
        staging.transaction(handle -> {
            // A pipeline that format 1 set up has no lanes yet.
            String unchanged = "select from relay.pipelines where name = ? and revision = ? for share";
            if (staging.exists(unchanged, pipeline.name(), pipeline.revision())) {
                Sql.execute(handle.getConnection(), SinkRecord.declareSql(pipeline.name(), sink.all()));
            }
            handle.execute("""
                    insert into relay.workers (id, pipeline, process, revision, sinks) values (?, ?, ?, ?, array[?])
                    """, id, pipeline.name(), process, pipeline.revision(), sink.name());
        });
    }

    /** The names of a worker's sinks that have left the pipeline. */
    public List<String> formerSinksOf(long worker) {
        return staging.list("""
                select name from relay.workers, unnest(sinks) name where id = ? and name <> all (?::text[])
                """, String.class, worker, allSinks);
    }

    public Standing standing() {
        String sql = """
                select p.revision = ? and relay.is_alive(?) and exists (select from relay.workers where id = ?),
                       exists (select from relay.dead_letters where pipeline = p.name and sink = s.name), s.paused
                from relay.pipelines p join relay.sinks s on pipeline = p.name where s.name = ? and p.name = ?
                """;
        Queries.RowReader<Standing> reader =
                row -> new Standing(row.getBoolean(1), row.getBoolean(2), row.getBoolean(3));
        List<Standing> found = staging.rows(sql, reader, pipeline.revision(), id, id, sink.name(), pipeline.name());
        return found.isEmpty() ? new Standing(false, false, false) : found.get(0);
    }

    public Fleet fleet() {
        String sql = """
                with own (pipeline, sink, all_sinks) as (select ?::text, ?::text, ?::text[]),
                     fleet as (select *, relay.is_alive(id) as alive from relay.workers join own using (pipeline)
                               where (sink = any (sinks) or not sinks <@ all_sinks) and sink <> all (fenced_by))
                select array(select id from fleet where alive order by started_at, id),
                       array(select id from fleet where not alive order by started_at, id),
                       exists (select from relay.lanes l where (l.pipeline, l.sink) = (own.pipeline, own.sink) and owner is null)
                           and not exists (select from fleet where revision < ?),
                       exists (select from relay.retries r where r.pipeline = own.pipeline and (r.sink = own.sink or r.sink <> all (all_sinks)))
                from own
                """;
        Queries.RowReader<Fleet> reader = row ->
                new Fleet(Sql.longs(row.getArray(1)), Sql.longs(row.getArray(2)), row.getBoolean(3), row.getBoolean(4));
        return staging.rows(sql, reader, pipeline.name(), sink.name(), allSinks, pipeline.revision())
                .get(0);
    }

    /** How many lanes this worker has over its fair share; negative if it has too few. */
    public int surplus(Fleet fleet) {
        int workers = Math.max(1, fleet.alive().size());
        return Long.bitCount(lanes) - LANES / workers - (fleet.alive().indexOf(id) < LANES % workers ? 1 : 0);
    }

    public void claim(int count, EventSelect select) {
        sink.adoptRevision(select);
        lanes |= change("""
                with chosen as (select lane from relay.lanes where pipeline = :pipeline and sink = :sink and owner is null
                                order by lane limit :count for update skip locked)
                update relay.lanes set owner = :id, epoch = epoch + 1
                where pipeline = :pipeline and sink = :sink and lane in (select lane from chosen)
                returning lane
                """, count);
    }

    /**
     * Gives up so many lanes. The caller must have no write to the sink in flight. A lost lease gives up none: its last
     * acknowledgement may have been ignored, and whoever fences it settles that before the lanes move.
     */
    public void release(int count) {
        lanes &= ~change("""
                with chosen as (select lane from relay.lanes where pipeline = :pipeline and sink = :sink and owner = :id
                                and relay.is_alive(:id) order by lane desc limit :count)
                update relay.lanes set owner = null
                where pipeline = :pipeline and sink = :sink and lane in (select lane from chosen)
                returning lane
                """, count);
    }

    private long change(String sql, int count) {
        Map<String, ?> named = Map.of("pipeline", pipeline.name(), "sink", sink.name(), "id", id, "count", count);
        return staging.list(sql, int.class, named).stream()
                .mapToLong(lane -> 1L << lane)
                .sum();
    }

    /** Whether staging agrees on this worker's lanes. It may not if the reply to a claim or a release was lost. */
    public boolean isAsRecorded() {
        return staging.one(
                        "select coalesce(bit_or(1::int8 << lane), 0) from relay.lanes where owner = ?", long.class, id)
                == lanes;
    }

    /** Gives up all lanes. The caller must have no write to the sink in flight. */
    public void leave() {
        staging.update("delete from relay.workers where id = ?", id);
    }

    /** Frees the lanes of a worker that this sink has fenced, and forgets it once no other sink needs to. */
    public void dismiss(long worker) {
        staging.transaction(handle -> {
            handle.execute("select from relay.workers where id = ? for update", worker);
            handle.execute("update relay.lanes set owner = null where owner = ? and sink = ?", worker, sink.name());
            handle.execute(
                    "update relay.workers set fenced_by = fenced_by || ?::text where id = ?", sink.name(), worker);
            handle.execute("""
                delete from relay.workers where id = ? and fenced_by @> case when sinks <@ ?::text[] then sinks else ?::text[] end
                """, worker, allSinks, allSinks);
        });
    }

    /** Runs a transaction during which no other worker can take these lanes. Does nothing if the lease is lost. */
    void whileHeld(HandleConsumer<SQLException> work) {
        staging.transaction(handle -> {
            if (staging.find("""
                select relay.is_alive(id) from relay.workers where id = ? for key share
                """, boolean.class, id).orElse(false)) {
                work.useHandle(handle);
            }
        });
    }
}
