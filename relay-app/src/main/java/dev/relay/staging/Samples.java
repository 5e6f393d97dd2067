package dev.relay.staging;

import com.fasterxml.jackson.annotation.JsonRawValue;
import dev.relay.config.Pipeline;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline's totals and backlogs over the last 15 minutes. A sample is stored only if it differs from the one before,
 * so an idle pipeline writes nothing. The process that stored the last one takes them all, for as long as it lives.
 * One thread.
 */
public final class Samples {
    private static final String LAST =
            "select recorder, figures from relay.samples where pipeline = :pipeline order by taken_at desc limit 1";

    /** The last sample from before the 15 minutes stays, since its figures hold until the next. */
    private static final String TAKE = """
            with taken as (
                insert into relay.samples (pipeline, recorder, figures)
                select name, :recorder, figures
                from relay.pipelines cross join relay.measure_queue(name, 0) whole
                cross join lateral (
                    select jsonb_build_object(
                        'staged_total', pg_stat_get_tuples_inserted(queue_oid::oid),
                        'removed_total', pg_stat_get_tuples_deleted(queue_oid::oid),
                        'backlog', whole.events,
                        'sinks', jsonb_object_agg(sink, case when cardinality(:sinks) = 1 then whole.events
                            else (select events from relay.measure_queue(name, relay.checkpoint(name, sink))) end))
                    from unnest(:sinks) sink) present (figures)
                cross join set_config('synchronous_commit', 'off', true)
                where name = :pipeline
                  and not exists (select from (%s) last where last.recorder = :recorder and last.figures = present.figures)
                returning pipeline)
            delete from relay.samples
            where exists (select from taken)
              and (pipeline not in (select name from relay.pipelines)
                   or pipeline = :pipeline and taken_at < (select max(taken_at) from relay.samples
                                                           where pipeline = :pipeline and taken_at < now() - interval '15min'))
            """.formatted(LAST);

    /**
     * The figures are JSON.
     *
     * @param at milliseconds since the epoch, by staging's clock
     * @param holds whether the pipeline was watched from then until the next sample, or until now if there is none
     */
    public record Sample(
            long at, boolean holds, @JsonRawValue String figures) {}

    private final Database staging;
    private final Heartbeat heartbeat;
    private final Pipeline pipeline;
    private volatile @Nullable Long recorder;

    public Samples(Database staging, Heartbeat heartbeat, Pipeline pipeline) {
        this.staging = staging;
        this.heartbeat = heartbeat;
        this.pipeline = pipeline;
    }

    /** Returns false, and does nothing, if it is another process that takes them. */
    public boolean take() {
        Optional<Long> alive = staging.find(
                "select recorder from (" + LAST + ") last where relay.is_alive(recorder)",
                Long.class,
                Map.of("pipeline", pipeline.name()));
        if (alive.isPresent() && !alive.get().equals(recorder)) {
            return false;
        }
        if (alive.isEmpty()) {
            resign();
        }
        long id = alive.orElseGet(heartbeat::hold);
        recorder = id;
        staging.update(
                TAKE,
                Map.of(
                        "pipeline", pipeline.name(),
                        "recorder", id,
                        "sinks", pipeline.sinkNames().toArray(String[]::new)));
        return true;
    }

    /** Lets any process take the next sample. The time until then shows as a gap. Any thread may call this. */
    public void resign() {
        Long held = recorder;
        recorder = null;
        if (held != null) {
            heartbeat.release(held);
        }
    }

    /** The oldest first. */
    public static List<Sample> of(Database staging, String pipeline) {
        return staging.list("""
                select (1000 * extract(epoch from taken_at))::int8,
                       coalesce(recorder = lead(recorder) over (order by taken_at), relay.is_alive(recorder)), figures::text
                from relay.samples where pipeline = ? order by taken_at
                """, Sample.class, pipeline);
    }
}
