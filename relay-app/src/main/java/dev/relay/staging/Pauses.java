package dev.relay.staging;

import dev.relay.postgres.Database;
import java.util.List;

/** Which of a pipeline's sinks a person has paused. A worker that sees the pause finishes its batch and gives up its lanes. */
public record Pauses(Database staging, Registration pipeline) {
    public List<String> paused() {
        return staging.list(
                "select name from relay.sinks where pipeline = ? and paused order by 1", String.class, pipeline.name());
    }

    /** Returns the sinks that were not so already. */
    public List<String> set(List<String> sinks, boolean paused) {
        // A pipeline that format 1 set up has no rows for its sinks until a worker has run.
        return staging.list(
                """
                insert into relay.sinks as known (pipeline, name, paused)
                select ?, given, ? from unnest(?) given, set_config('synchronous_commit', 'on', true)
                where ? or exists (select from relay.sinks where pipeline = ? and name = given)
                on conflict (pipeline, name) do update set paused = excluded.paused where known.paused <> excluded.paused
                returning name
                """, String.class, pipeline.name(), paused, sinks.toArray(String[]::new), paused, pipeline.name());
    }

    /**
     * Whether a worker may still be writing to one of the sinks. One that is dead has to be fenced first, for which
     * some other worker of its sink must be running.
     */
    public boolean mayBeWriting(List<String> sinks) {
        return staging.exists("""
                select from relay.lanes l where pipeline = ? and sink = any (?) and owner is not null
                and exists (select from relay.workers w where w.pipeline = l.pipeline and l.sink = any (w.sinks) and relay.is_alive(w.id))
                """, pipeline.name(), sinks.toArray(String[]::new));
    }
}
