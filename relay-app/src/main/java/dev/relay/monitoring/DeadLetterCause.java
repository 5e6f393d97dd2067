package dev.relay.monitoring;

import dev.relay.postgres.Database;
import java.util.List;
import java.util.Map;

/**
 * Dead letters of one sink whose errors differ only in their numbers.
 *
 * @param error one of those errors, cut where it may begin to quote a row: at its first colon or double quote
 */
public record DeadLetterCause(String sink, String error, long events) {
    private static final int LETTERS_READ = 10_000;
    private static final int CAUSES_LISTED = 10;

    /** The commonest causes among each sink's oldest letters. */
    static List<DeadLetterCause> of(Database staging, String pipeline) {
        return staging.list(
                """
                        with recursive sinks (sink) as (
                            select min(sink) from relay.dead_letters where pipeline = :pipeline
                            union all
                            select (select min(sink) from relay.dead_letters where pipeline = :pipeline and sink > sinks.sink)
                            from sinks where sink is not null)
                        select sink, cause.* from sinks, lateral (
                            select btrim(min(error)), sum(events) from (
                                select left(split_part(split_part(error, ':', 1), '"', 1), 300) as error, count(*) as events
                                from (select error from relay.dead_letters d where pipeline = :pipeline and d.sink = sinks.sink
                                      order by seq limit :letters) oldest
                                group by 1) cut
                            group by regexp_replace(error, '[0-9]+', '', 'g') order by 2 desc, 1 limit :causes) cause
                        """,
                DeadLetterCause.class,
                Map.of("pipeline", pipeline, "letters", LETTERS_READ, "causes", CAUSES_LISTED));
    }
}
