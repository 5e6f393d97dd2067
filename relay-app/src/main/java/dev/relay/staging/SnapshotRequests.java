package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Queries;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One mirror's rows of {@code relay.copies}: the snapshots that its capture has been asked for. */
public record SnapshotRequests(Queries staging, String pipeline) {
    /** A stored request, and how far it has come. The position is in the source's own notation, and null at first. */
    public record Task(
            long id,
            SnapshotRequest request,
            @Nullable String position,
            long queued,
            boolean finished,
            @Nullable String error) {
        public long expectedRows() {
            return finished ? queued : Math.max(queued, request.estimate());
        }

        /** Whether the queue holds at most this share of what the request allows. */
        public boolean hasRoom(Database staging, QueueTable queue, int divisor) {
            Long limit = request.maxBacklog();
            return limit == null || queue.holdsAtMost(staging, limit / divisor);
        }
    }

    public void add(SnapshotRequest request) {
        staging.execute(request.insertSql(pipeline));
    }

    /** Like {@link #add}, for a caller outside capture that waits for the task. Returns its id. */
    public long submit(SnapshotRequest request) {
        String sql = request.insertSql(pipeline) + " returning id";
        return Long.parseLong(staging.query(SnapshotRequests.class, handle -> Sql.value(handle.getConnection(), sql)));
    }

    /** Returns the id of an equal request that is not finished, if there is one, which is how a backfill resumes. */
    public long submitOrResume(SnapshotRequest request) {
        return pending(request.table()).stream()
                .filter(task -> request.repeats(task.request()))
                .map(Task::id)
                .findFirst()
                .orElseGet(() -> submit(request));
    }

    /** Oldest first. A finished one stays until whoever waits for it has seen it. */
    public List<Task> all() {
        return select("pipeline = ?", pipeline);
    }

    public List<Task> pending() {
        return select("pipeline = ? and not finished", pipeline);
    }

    public List<Task> pending(TableName table) {
        return select(
                "pipeline = ? and schema_name = ? and table_name = ? and not finished",
                pipeline,
                table.schema(),
                table.name());
    }

    /** The oldest one that has a higher id and is not finished. */
    public Optional<Task> next(long id) {
        String next = "select id from relay.copies where pipeline = ? and not finished and id > ? order by id limit 1";
        return select("id = (" + next + ")", pipeline, id).stream().findAny();
    }

    public boolean anyPending() {
        return staging.exists("select from relay.copies where pipeline = ? and not finished", pipeline);
    }

    public boolean areFinished(List<Long> ids) {
        return !staging.exists("""
                select from relay.copies where pipeline = ? and id = any (?) and not finished
                """, pipeline, ids.toArray(Long[]::new));
    }

    /** Whether one has waited so long, and none has advanced meanwhile. */
    public boolean haveStoodStill(Duration time) {
        return staging.one("""
                select coalesce(greatest(min(moved_at) filter (where not finished), max(moved_at) filter (where copied > 0))
                                < clock_timestamp() - make_interval(secs => ?), false)
                from relay.copies where pipeline = ?
                """, boolean.class, time.toSeconds(), pipeline);
    }

    private List<Task> select(String condition, Object... arguments) {
        return staging.list("""
                select id, schema_name, table_name, condition, keys, done, empty_first, replay, max_backlog, estimate,
                       position, copied, finished, error
                from relay.copies where %s order by id
                """.formatted(condition), Task.class, arguments);
    }

    /** Belongs in the transaction that stages a chunk's rows. With no next position, the task is finished. */
    public void advance(Task task, @Nullable String next, long rows) {
        staging.update("""
                update relay.copies set position = ?, copied = ?, finished = ?, moved_at = clock_timestamp() where id = ? and not finished
                """, next, task.queued() + rows, next == null, task.id());
    }

    /** For one that a later request has made needless. */
    public void cancel(Task task) {
        staging.update("update relay.copies set finished = true where id = ?", task.id());
    }

    /** Gives up one that can never succeed. Whoever waits for it hears the error, which holds no payload. */
    public void fail(Task task, String error) {
        staging.update("update relay.copies set finished = true, error = ? where id = ?", error, task.id());
    }

    /** For a table that is gone, or that is about to get a new snapshot. */
    public void cancel(TableName table) {
        staging.update("""
                update relay.copies set finished = true where pipeline = ? and schema_name = ? and table_name = ?
                """, pipeline, table);
    }

    /** Deletes finished ones: those given, and those that are 10,000 requests old. */
    public void forget(List<Long> ids) {
        staging.update("""
                delete from relay.copies where pipeline = ? and finished
                    and (id = any (?) or id < (select max(id) from relay.copies) - 10000)
                """, pipeline, ids.toArray(Long[]::new));
    }
}
