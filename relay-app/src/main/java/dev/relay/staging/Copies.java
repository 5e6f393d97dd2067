package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** One mirror's rows of {@code relay.copies}: what its capture has been asked to copy from the source. */
public record Copies(String pipeline) {
    /** The migration explains each field. */
    public record Request(
            TableName table,
            @Nullable String condition,
            @Nullable List<String> keys,
            List<String> done,
            boolean emptyFirst,
            boolean replay,
            @Nullable Long maxBacklog,
            long estimate) {
        /** The whole table, for every sink. */
        public static Request of(TableName table, boolean emptyFirst, long estimate) {
            return new Request(table, null, null, List.of(), emptyFirst, false, null, estimate);
        }

        /** What it removes of a table that the source no longer has. The empty key stands for a truncate. */
        public List<String> removedKeys() {
            return emptyFirst ? List.of("") : Objects.requireNonNullElse(keys, List.of());
        }

        /** Whether it is a backfill or a repair, which a command waits for. */
        public boolean isAskedByPerson() {
            return maxBacklog != null || (replay && keys != null);
        }

        /** Whether this copies the whole table, and does all that another would do. */
        public boolean covers(Request other) {
            return table.equals(other.table)
                    && condition == null
                    && keys == null
                    && !isAskedByPerson()
                    && !other.isAskedByPerson()
                    && (replay || emptyFirst || !other.replay)
                    && other.done.containsAll(done)
                    && (emptyFirst || !other.emptyFirst);
        }
    }

    /** A request, and how far it has come. The position is in the source's own notation, and null at first. */
    public record Copy(
            long id,
            Request request,
            @Nullable String position,
            long copied,
            boolean finished,
            @Nullable String error) {
        /** Whether the queue holds at most this share of what the request allows. */
        public boolean hasRoom(Database staging, QueueTable queue, int divisor) {
            Long limit = request.maxBacklog();
            return limit == null || queue.holdsAtMost(staging, limit / divisor);
        }
    }

    /** Returns its id, or that of an equal request that is not finished, which is how a backfill resumes. */
    public long addOrResume(Handle staging, Request request) throws SQLException {
        for (Copy copy : pending(staging, request.table())) {
            if (isSame(copy.request(), request)) {
                return copy.id();
            }
        }
        return add(staging, request);
    }

    public long add(Handle staging, Request request) throws SQLException {
        return Long.parseLong(Sql.value(staging.getConnection(), insertSql(request) + " returning id"));
    }

    private static boolean isSame(Request one, Request other) {
        return one.table().equals(other.table())
                && Objects.equals(one.condition(), other.condition())
                && one.keys() == null
                && other.keys() == null
                && one.done().equals(other.done())
                && one.isAskedByPerson() == other.isAskedByPerson();
    }

    /** Without a closing semicolon. */
    public String insertSql(Request request) {
        List<String> keys = request.keys();
        return """
                insert into relay.copies (pipeline, schema_name, table_name, condition, keys, done, empty_first, replay, max_backlog, estimate)
                values (%s, %s, %s, %s, %s, %s, %b, %b, %d, %d)""".formatted(
                        Sql.literal(pipeline),
                        Sql.literal(request.table().schema()),
                        Sql.literal(request.table().name()),
                        Sql.literalOrNull(request.condition()),
                        Sql.literalOrNull(keys == null ? null : Sql.array(keys.stream())),
                        Sql.literal(Sql.array(request.done().stream())),
                        request.emptyFirst(),
                        request.replay(),
                        request.maxBacklog(),
                        request.estimate());
    }

    /** Oldest first. A finished one stays until whoever waits for it has seen it. */
    public List<Copy> all(Handle staging) {
        return staging.select("select * from relay.copies where pipeline = ? order by id", pipeline)
                .map((row, context) -> read(row))
                .list();
    }

    public List<Copy> pending(Handle staging) {
        return unfinished(staging, "true");
    }

    public List<Copy> pending(Handle staging, TableName table) {
        return unfinished(staging, "schema_name = ? and table_name = ?", table.schema(), table.name());
    }

    /** Whether one has waited so long, and none has advanced meanwhile. */
    public boolean haveStoodStill(Handle staging, Duration time) {
        return staging.select("""
                        select coalesce(greatest(min(moved_at) filter (where not finished), max(moved_at) filter (where copied > 0))
                                        < clock_timestamp() - make_interval(secs => ?), false)
                        from relay.copies where pipeline = ?
                        """, time.toSeconds(), pipeline)
                .mapTo(boolean.class)
                .one();
    }

    public boolean areFinished(Handle staging, List<Long> ids) {
        return staging.createQuery(
                        "select not exists (select from relay.copies where id = any (:ids) and not finished)")
                .bindArray("ids", Long.class, ids)
                .mapTo(boolean.class)
                .one();
    }

    /** The oldest one that has a higher id and is not finished. */
    public Optional<Copy> next(Handle staging, long id) {
        return unfinished(
                        staging,
                        "id = (select id from relay.copies where pipeline = ? and not finished and id > ? order by id limit 1)",
                        pipeline,
                        id)
                .stream()
                .findAny();
    }

    private List<Copy> unfinished(Handle staging, String condition, Object... arguments) {
        return staging.select(
                        "select * from relay.copies where %s and pipeline = ? and not finished order by id"
                                .formatted(condition),
                        Stream.concat(Arrays.stream(arguments), Stream.of(pipeline))
                                .toArray())
                .map((row, context) -> read(row))
                .list();
    }

    private static Copy read(ResultSet row) throws SQLException {
        Array keys = row.getArray("keys");
        return new Copy(
                row.getLong("id"),
                new Request(
                        new TableName(row.getString("schema_name"), row.getString("table_name")),
                        row.getString("condition"),
                        keys == null ? null : List.of((String[]) keys.getArray()),
                        List.of((String[]) row.getArray("done").getArray()),
                        row.getBoolean("empty_first"),
                        row.getBoolean("replay"),
                        row.getObject("max_backlog", Long.class),
                        row.getLong("estimate")),
                row.getString("position"),
                row.getLong("copied"),
                row.getBoolean("finished"),
                row.getString("error"));
    }

    /** Belongs in the transaction that stages the rows. */
    public int advance(Handle staging, long id, @Nullable String position, long copied, boolean finished) {
        return staging.execute(
                "update relay.copies set position = ?, copied = ?, finished = ?, moved_at = clock_timestamp() where id = ? and not finished",
                position,
                copied,
                finished,
                id);
    }

    /** For one that a later request has made needless. */
    public int cancel(Handle staging, long id) {
        return staging.execute("update relay.copies set finished = true where id = ?", id);
    }

    /** Gives up one that can never succeed. Whoever waits for it hears the error, which holds no payload. */
    public int fail(Handle staging, long id, String error) {
        return staging.execute("update relay.copies set finished = true, error = ? where id = ?", error, id);
    }

    /** For a table that is gone, or that is about to be copied afresh. */
    public int cancel(Handle staging, TableName table) {
        return staging.execute(
                "update relay.copies set finished = true where pipeline = ? and schema_name = ? and table_name = ?",
                pipeline,
                table.schema(),
                table.name());
    }

    /** Forgets finished ones: those given, and those long since overtaken. */
    public int forget(Handle staging, List<Long> ids) {
        return staging.createUpdate("""
                delete from relay.copies where pipeline = :pipeline and finished
                and (id = any (:ids) or id < (select max(id) from relay.copies) - 10000)
                """)
                .bind("pipeline", pipeline)
                .bindArray("ids", Long.class, ids)
                .execute();
    }
}
