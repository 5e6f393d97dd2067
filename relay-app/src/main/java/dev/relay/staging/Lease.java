package dev.relay.staging;

import dev.relay.postgres.Database;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jdbi.v3.core.HandleConsumer;

/**
 * One worker's claim on its share of a pipeline's lanes. A key always hashes to the same lane and a lane has one
 * owner, which is what keeps a key's events in order. Sets of lanes are the bits of a long.
 */
public final class Lease {
    public static final int LANES = Long.SIZE;

    /** How a lease stands. It is {@code current} while it is alive and setup has changed nothing. */
    public record Standing(boolean current, boolean hasDeadLetters) {}

    /** The pipeline's workers, in the order in which shares are dealt. No lane is free while one of an older revision is left: its keys may fall into other lanes. */
    public record Fleet(List<Long> alive, List<Long> dead, boolean hasFreeLanes, boolean hasRetries) {}

    private final Database staging;
    private final String process;
    private final Registration pipeline;
    private final long id;
    private long lanes;

    /** The caller opens its sinks under the id before it calls {@link #enlist}, and releases the id to end the lease. */
    public Lease(Database staging, LeaseId id, Registration pipeline) {
        this.staging = staging;
        this.process = id.process();
        this.pipeline = pipeline;
        this.id = id.get();
    }

    public long id() {
        return id;
    }

    public long lanes() {
        return lanes;
    }

    public void enlist(List<String> sinks) {
        staging.query(handle -> handle.execute(
                "insert into relay.workers (id, pipeline, process, revision, sinks) values (?, ?, ?, ?, ?)",
                id,
                pipeline.name(),
                process,
                pipeline.revision(),
                sinks.toArray(String[]::new)));
    }

    /** The names that a worker's sinks had. */
    public List<String> sinksOf(long worker) {
        return staging.query(handle -> handle.select("select unnest(sinks) from relay.workers where id = ?", worker)
                .mapTo(String.class)
                .list());
    }

    public Standing standing() {
        return staging.jdbc(connection -> {
            try (PreparedStatement select = connection.prepareStatement("""
                    select revision = ? and relay.is_alive(?) and exists (select from relay.workers where id = ?),
                           exists (select from relay.dead_letters where pipeline = name)
                    from relay.pipelines where name = ?
                    """)) {
                select.setLong(1, pipeline.revision());
                select.setLong(2, id);
                select.setLong(3, id);
                select.setString(4, pipeline.name());
                ResultSet row = select.executeQuery();
                return row.next() ? new Standing(row.getBoolean(1), row.getBoolean(2)) : new Standing(false, false);
            }
        });
    }

    public Fleet fleet() {
        return staging.jdbc(connection -> {
            try (PreparedStatement select = connection.prepareStatement("""
                    select id, relay.is_alive(id),
                           exists (select from relay.lanes l where l.pipeline = w.pipeline and owner is null)
                               and not exists (select from relay.workers o where o.pipeline = w.pipeline and o.revision < w.revision),
                           exists (select from relay.retries r where r.pipeline = w.pipeline)
                    from relay.workers w where pipeline = ? order by started_at, id
                    """)) {
                select.setString(1, pipeline.name());
                ResultSet row = select.executeQuery();
                Fleet fleet = new Fleet(new ArrayList<>(), new ArrayList<>(), false, false);
                while (row.next()) {
                    (row.getBoolean(2) ? fleet.alive() : fleet.dead()).add(row.getLong(1));
                    fleet = new Fleet(fleet.alive(), fleet.dead(), row.getBoolean(3), row.getBoolean(4));
                }
                return fleet;
            }
        });
    }

    /** How many lanes this worker has over its fair share; negative if it has too few. */
    public int surplus(Fleet fleet) {
        int workers = Math.max(1, fleet.alive().size());
        return Long.bitCount(lanes) - LANES / workers - (fleet.alive().indexOf(id) < LANES % workers ? 1 : 0);
    }

    public void claim(int count) {
        lanes |= change("""
                with chosen as (select lane from relay.lanes where pipeline = :pipeline and owner is null
                                order by lane limit :count for update skip locked)
                update relay.lanes set owner = :id, epoch = epoch + 1
                where pipeline = :pipeline and lane in (select lane from chosen)
                returning lane
                """, count);
    }

    /** Nothing from these lanes may still be on its way to a sink. */
    public void release(int count) {
        lanes &= ~change("""
                with chosen as (select lane from relay.lanes where pipeline = :pipeline and owner = :id
                                order by lane desc limit :count)
                update relay.lanes set owner = null
                where pipeline = :pipeline and lane in (select lane from chosen)
                returning lane
                """, count);
    }

    private long change(String sql, int count) {
        return staging.query(handle -> handle.createQuery(sql)
                .bind("pipeline", pipeline.name())
                .bind("id", id)
                .bind("count", count)
                .mapTo(int.class)
                .reduce(0L, (changed, lane) -> changed | (1L << lane)));
    }

    /** False after a claim or release whose answer was lost. */
    public boolean isAsRecorded() {
        return staging.query(handle -> handle.select(
                                "select coalesce(bit_or(1::int8 << lane), 0) from relay.lanes where owner = ?", id)
                        .mapTo(long.class)
                        .one())
                == lanes;
    }

    /** Frees a worker's lanes. It must be this one, with nothing on its way, or one that every sink has fenced. */
    public void dismiss(long worker) {
        staging.query(handle -> handle.execute("delete from relay.workers where id = ?", worker));
    }

    /** Runs a transaction that no successor can overtake. Does nothing if the lease is lost. */
    void whileHeld(HandleConsumer<SQLException> work) {
        staging.transaction(handle -> {
            if (handle.select("select relay.is_alive(id) from relay.workers where id = ? for key share", id)
                    .mapTo(boolean.class)
                    .findOne()
                    .orElse(false)) {
                work.useHandle(handle);
            }
        });
    }
}
