package dev.relay.staging;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Queries;
import dev.relay.postgres.Sql;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;
import org.jspecify.annotations.Nullable;

/**
 * The lease under which one process writes a mirror's queue. Changes, the stream's position and the caller's
 * bookkeeping are committed together, and only while the lease is this one's. After a failure it is closed. One thread.
 */
public final class CaptureWriter implements Queries, AutoCloseable {
    /** Staging ends a transaction that is idle for 20 seconds, taking its client for frozen. */
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(5);

    private final Database staging;
    private final Heartbeat heartbeat;
    private final Registration pipeline;
    private final long id;
    private final Handle session;
    private final ChangeCopy copy;
    private final Interval keepAlive = new Interval(KEEP_ALIVE);

    private @Nullable String position;
    private boolean added;

    private CaptureWriter(Database staging, Heartbeat heartbeat, Registration pipeline, long id) {
        this.staging = staging;
        this.heartbeat = heartbeat;
        this.pipeline = pipeline;
        this.id = id;
        this.session = staging.open();
        this.copy = new ChangeCopy(pipeline.queue().table());
    }

    /** Empty while another process has it. */
    public static Optional<CaptureWriter> take(Database staging, Heartbeat heartbeat, Registration pipeline) {
        if (isTaken(staging, pipeline.name())) {
            return Optional.empty();
        }
        long id = heartbeat.hold();
        CaptureWriter captureWriter = null;
        boolean claimed = false;
        try {
            captureWriter = new CaptureWriter(staging, heartbeat, pipeline, id);
            claimed = captureWriter.claim();
            return claimed ? Optional.of(captureWriter) : Optional.empty();
        } finally {
            if (captureWriter == null) {
                heartbeat.release(id);
            } else if (!claimed) {
                captureWriter.close();
            }
        }
    }

    public static boolean isTaken(Database staging, String pipeline) {
        return staging.exists(
                "select from relay.streams where pipeline = ? and owner is not null and relay.is_alive(owner)",
                pipeline);
    }

    /** What was last committed, for those who only look. */
    public static Optional<String> position(Database staging, String pipeline) {
        return staging.find("select position from relay.streams where pipeline = ?", String.class, pipeline);
    }

    private boolean claim() {
        return staging.on(session, handle -> {
            // What a frozen predecessor has left open can never commit, but it would keep vacuum away.
            handle.execute("""
                    select pg_terminate_backend(pid), set_config('lock_timeout', '5s', false) from relay.streams, pg_stat_activity
                    where pipeline = ? and application_name = 'relay intake ' || owner and usename = current_user
                      and not relay.is_alive(owner)
                    """, pipeline.name());
            handle.execute(
                    "select set_config('application_name', ?, false), set_config('synchronous_commit', 'on', false)",
                    "relay intake " + id);
            List<String> claimed =
                    handle.select("""
                    update relay.streams set owner = ? where pipeline = ? and (owner is null or not relay.is_alive(owner))
                    returning position
                    """, id, pipeline.name()).mapTo(String.class).list();
            position = claimed.isEmpty() ? null : claimed.get(0);
            return !claimed.isEmpty();
        });
    }

    /** Changes to these are committed with the rows. */
    public SnapshotRequests snapshots() {
        return new SnapshotRequests(this, pipeline.name());
    }

    public Registration pipeline() {
        return pipeline;
    }

    /** Null until the first is committed. */
    public @Nullable String position() {
        return position;
    }

    public boolean hasUncommitted() {
        return added;
    }

    public void add(ChangeEvent change) {
        add(change, false, List.of());
    }

    /** Adds a change that the sinks named in {@code done} are not to get. */
    public void add(ChangeEvent change, boolean replay, List<String> done) {
        added = true;
        if (copy.add(change, replay, done)) {
            flush();
        }
    }

    /** Moves the change that was added last to the dead letters of the sinks that were to get it. */
    public void rejectLast(String key, String reason) {
        flush();
        String sql = """
                with moved as (delete from %s where relay_seq = (select currval(?::text)) returning *)
                insert into relay.dead_letters (pipeline, sink, key, event, error, seq, replay)
                select ?, sink, ?, to_jsonb(moved) - %s::text[], ?, relay_seq, relay_replay is true
                from moved, unnest(?) sink where (sink = any (relay_done)) is not true
                """.formatted(pipeline.queueSql(), Sql.arrayLiteral(QueueTable.OWN_COLUMNS));
        String[] sinks = pipeline.definition().sinkNames().toArray(String[]::new);
        update(sql, pipeline.queue().sequence(), pipeline.name(), key, reason, sinks);
    }

    /** Drops all that was added or run since the last commit. */
    public void rollBack() {
        flush();
        inTransaction(Handle::rollback);
        added = false;
    }

    private void flush() {
        if (!copy.isEmpty()) {
            inTransaction(handle -> copy.send(handle.getConnection()));
        }
    }

    /** Runs bookkeeping that the next commit makes durable with the rows. */
    public <T> T inTransaction(HandleCallback<T, SQLException> work) {
        return staging.on(session, handle -> {
            if (!handle.isInTransaction()) {
                handle.begin();
            }
            return work.withHandle(handle);
        });
    }

    /** Reads on the capture writer's own session, and begins no transaction. */
    @Override
    public <T> T query(Object caller, HandleCallback<T, SQLException> work) {
        return staging.on(session, work);
    }

    @Override
    public int update(String sql, @Nullable Object... arguments) {
        return inTransaction(handle -> Queries.super.update(sql, arguments));
    }

    @Override
    public void execute(String sql) {
        inTransaction(handle -> {
            Sql.execute(handle.getConnection(), sql);
            return true;
        });
    }

    /** Ends a transaction that has added no change. If it has written nothing, neither does this. */
    public void commitBookkeeping() {
        if (inTransaction(handle -> one("select pg_current_xact_id_if_assigned() is null", boolean.class))) {
            inTransaction(Handle::commit);
        } else {
            commit(position);
        }
    }

    /** To be called while waiting on the source with something uncommitted. */
    public void keepAlive() {
        if (keepAlive.due() && session.isInTransaction()) {
            execute("select");
        }
    }

    /** Returns once all that was added is on staging's disk, with the position to resume from. */
    public void commit(@Nullable String reached) {
        flush();
        inTransaction(handle -> {
            int held = handle.execute(
                    """
                    update relay.streams set position = ?, head = case when ? then currval(?::text::regclass) else head end
                    where pipeline = ? and owner = ?
                      and exists (select from relay.pipelines where name = pipeline and revision = ? and gap is null)
                    """, reached, added, pipeline.queue().sequence(), pipeline.name(), id, pipeline.revision());
            if (held == 0) {
                throw Failure.unavailable(
                        "capture starts again, because the pipeline has changed or another process has taken over.");
            }
            return handle.commit();
        });
        position = reached;
        added = false;
    }

    /** False once the lease is lost, setup has changed the pipeline, or a gap is recorded. */
    public boolean isCurrent() {
        return exists("""
                select from relay.streams join relay.pipelines on name = pipeline
                where name = ? and owner = ? and relay.is_alive(owner) and revision = ? and gap is null
                """, pipeline.name(), id, pipeline.revision());
    }

    /** Drops what is not committed. */
    @Override
    public void close() {
        Sql.closeQuietly(session.getConnection());
        heartbeat.release(id);
    }
}
