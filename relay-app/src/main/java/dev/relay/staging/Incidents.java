package dev.relay.staging;

import dev.relay.failure.Stage;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline's latest problems, with the times at which they began and ended. Whoever sees a problem opens an incident,
 * and a status that lacks it closes it. Nothing is written while a problem lasts, or while there is none.
 */
public record Incidents(Database staging, String pipeline) {
    private static final int KEPT = 50;

    private static final Pattern REPORTERS = Pattern.compile("^worker .*?: ");

    /** A count, age or size, with the words that agree with it. These change while the problem stays the same. */
    private static final Pattern FIGURE = Pattern.compile("\\d\\S*( \\p{L}+( is\\b| are\\b)?)?");

    public record Problem(Stage stage, String text) {
        public Problem {
            text = REPORTERS.matcher(text).replaceFirst("");
        }

        int signature() {
            return (stage.id() + " " + FIGURE.matcher(text).replaceAll("")).hashCode();
        }
    }

    /** Times are in milliseconds since the epoch, by staging's clock. The text is as it was first seen. */
    public record Incident(
            String stage,
            String problem,
            long from,
            @Nullable Long until) {}

    /** Takes all the problems that the pipeline has now. */
    public void update(List<Problem> current) {
        List<Integer> open = staging.list(
                "select signature from relay.incidents where pipeline = ? and ended_at is null",
                Integer.class,
                pipeline);
        current.stream()
                .filter(problem -> !open.contains(problem.signature()))
                .forEach(problem -> open(problem, Duration.ZERO));
        open.stream()
                .filter(signature -> current.stream().noneMatch(problem -> problem.signature() == signature))
                .forEach(signature -> staging.update("""
                        update relay.incidents set ended_at = now() from set_config('synchronous_commit', 'off', true)
                        where pipeline = ? and signature = ? and ended_at is null
                        """, pipeline, signature));
    }

    /** A problem that returns within seconds continues its incident, so one that comes and goes does not fill the list. */
    public void open(Problem problem, Duration age) {
        int added = staging.update(
                """
                with reopened as (
                    update relay.incidents set ended_at = null from set_config('synchronous_commit', 'off', true)
                    where pipeline = :pipeline and signature = :signature and ended_at > now() - interval '15s'
                    returning signature)
                insert into relay.incidents (pipeline, signature, stage, problem, started_at)
                select :pipeline, :signature, :stage, left(:problem, 2000), now() - :age * interval '1ms'
                from set_config('synchronous_commit', 'off', true) where not exists (select from reopened)
                on conflict do nothing
                """,
                Map.of(
                        "pipeline", pipeline,
                        "signature", problem.signature(),
                        "stage", problem.stage().id(),
                        "problem", problem.text(),
                        "age", age.toMillis()));
        if (added > 0) {
            staging.update("""
                    delete from relay.incidents using set_config('synchronous_commit', 'off', true)
                    where pipeline not in (select name from relay.pipelines)
                       or incidents.ctid in (select ctid from relay.incidents where pipeline = ?
                                             order by ended_at desc nulls first, started_at desc offset ?)
                    """, pipeline, KEPT);
        }
    }

    /** The newest first. */
    public List<Incident> list() {
        return staging.list("""
                select stage, problem, (1000 * extract(epoch from started_at))::int8, (1000 * extract(epoch from ended_at))::int8
                from relay.incidents where pipeline = ? order by started_at desc, stage
                """, Incident.class, pipeline);
    }
}
