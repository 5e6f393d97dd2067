package dev.relay.staging;

import static java.util.stream.Collectors.toMap;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One mirror's rows of {@code relay.stores}. A database that has not had every change must not pass for the mirror. */
public record SinkInstances(Database staging, String pipeline) {
    /** A database that has lost writes no longer goes by its name, so that setup takes it for another and fills it. This
     * also works in format 1, which {@code setup --print} reads without upgrading it. */
    private static final String NAME = "(store || coalesce(' ' || (to_jsonb(stores) ->> 'loss'), ''))";

    /** One sink's row. The migration explains each field. */
    public record Row(
            String instance,
            long writes,
            @Nullable String contents,
            @Nullable String loss) {}

    /** By sink. One that no worker has reached yet has none. */
    public Map<String, String> recorded() {
        return bySink(NAME + " from relay.stores where");
    }

    /** By sink, the problem of each that has lost writes. */
    public Map<String, String> problems() {
        return bySink("loss from relay.stores where loss is not null and").entrySet().stream()
                .collect(toMap(Map.Entry::getKey, sink -> lossProblem(sink.getKey(), sink.getValue())));
    }

    private Map<String, String> bySink(String select) {
        return staging.map("select sink, " + select + " pipeline = ?", pipeline);
    }

    /** The contents can be large, so they are left out unless they are asked for. */
    public Optional<Row> find(String sink, boolean withContents) {
        return staging.find("""
                        select store, writes, case when ? then contents::text end, loss
                        from relay.stores where pipeline = ? and sink = ?
                        """, Row.class, withContents, pipeline, sink);
    }

    /** For a worker that has reached a sink. Records the first instance that is seen, and refuses any other. */
    public void require(String sink, String instance, long revision) {
        staging.update("""
                insert into relay.stores select name, ?, ? from relay.pipelines where name = ? and revision = ? for share on conflict do nothing
                """, sink, instance, pipeline, revision);
        find(sink, false).flatMap(row -> problem(sink, row, instance)).ifPresent(Failure::raise);
    }

    /** Why the database that has this name must not be written to. */
    public Optional<String> problem(String sink, Row row, String instance) {
        if (row.loss() != null) {
            return Optional.of(lossProblem(sink, row.loss()));
        }
        return row.instance().equals(instance)
                ? Optional.empty()
                : Optional.of(
                        "sink " + sink + " is not the database that this mirror has been written to, or has been wiped."
                                + " Correct its url or, to copy everything there, run relay setup.");
    }

    private String lossProblem(String sink, String loss) {
        return "sink " + sink + " " + loss + ", so its rows may be stale and nothing more is sent. Once any restore has"
                + " ended, run relay setup to copy everything there again, or correct the rows that differ with:"
                + " relay verify " + pipeline + " --repair";
    }

    /**
     * Does not wait for the disk. The batch leaves the queue in a later commit, so a crash that undoes this one has the
     * batch written again.
     */
    public void recordWrites(String sink, String instance, long writes) {
        staging.update("""
                update relay.stores set writes = ? from set_config('synchronous_commit', 'off', true)
                where pipeline = ? and sink = ? and store = ? and writes < ?
                """, writes, pipeline, sink, instance, writes);
    }

    /** Does nothing if the contents have changed since the row was read. */
    public void recordContents(String sink, Row read, String contents) {
        updateUnlessReset(sink, read, "contents = ?::jsonb", contents);
    }

    /** Returns the problem, unless the sink has been repaired since the row was read. */
    public Optional<String> recordLoss(String sink, Row read, String loss) {
        return updateUnlessReset(sink, read, "loss = ?", loss)
                ? Optional.of(lossProblem(sink, loss))
                : Optional.empty();
    }

    private boolean updateUnlessReset(String sink, Row read, String assignment, String value) {
        String sql = """
                update relay.stores set %s where pipeline = ? and sink = ? and store = ? and writes >= ?
                and contents is not distinct from coalesce(?::jsonb, contents)
                """.formatted(assignment);
        return staging.update(sql, value, pipeline, sink, read.instance(), read.writes(), read.contents()) > 0;
    }

    /** For a sink whose tables have all been compared with the source, with the repairs queued. */
    public void vouchFor(String sink) {
        staging.update("""
                update relay.stores set writes = 0, contents = null, loss = null where pipeline = ? and sink = ? and loss is not null
                """, pipeline, sink);
    }

    /** Leaves these sinks with these instances, and all others with none. What is known of one that stays is kept. */
    public String replaceSql(Map<String, String> instances) {
        String name = Sql.literal(pipeline);
        StringBuilder sql = new StringBuilder("delete from relay.stores where pipeline = %s and sink <> all (%s);\n"
                .formatted(name, Sql.arrayLiteral(instances.keySet())));
        instances.forEach(
                (sink, instance) -> sql.append("""
                delete from relay.stores where pipeline = %1$s and sink = %2$s and %4$s <> %3$s;
                insert into relay.stores values (%1$s, %2$s, %3$s) on conflict do nothing;
                """.formatted(name, Sql.literal(sink), Sql.literal(instance), NAME)));
        return sql.toString();
    }
}
