package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.LogFormat;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgText;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Keeps a log's backfill from leaving a key on an old row. Behind each chunk, and in its transaction, it queues the
 * newest known event of the chunk's keys again. That is the last one in the {@link Recording}, or else the row with
 * the highest rank so far.
 *
 * <p>A sink's filter or a topic's template may keep a key's newest event from where its older rows go. So each route,
 * which is a set of sinks and topics, has its own newest event.
 */
public final class NewestEvents {
    /** Keeps the highest-ranking of some {@link #candidates} and of what is known already. */
    private static final String REMEMBER = """
            insert into relay.newest_events as known
            select distinct on (key, route) %s, key, route, id, rank, event from (%s) candidate order by key, route, rank desc
            on conflict (pipeline, key, route) do update set id = excluded.id, rank = excluded.rank, event = excluded.event
            where excluded.rank > known.rank""";

    /** Queues the newest events of the chunk's keys that meet a condition. Without ranks, the chunk is in order. */
    private static final String QUEUE_AGAIN = """
            with last as (select distinct on (key, route) key, id, seq, rank from (%2$s) chunk
                          where (select true from relay.newest_events where pipeline = %1$s and key = chunk.key limit 1)
                          order by key, route, seq desc),
            ending as (select key, array_agg(id order by seq) as ids, min(rank) as oldest from last group by key)
            insert into %3$s (%4$s, relay_replay, relay_done)
            select %5$s, %6$b, %7$s::text[]
            from ending,
                 lateral (select array_agg(id order by rank) as ids, array_agg(event order by rank) as events, max(rank) as rank
                          from relay.newest_events where pipeline = %1$s and key = ending.key and rank >= ending.oldest) newest,
                 unnest(newest.events) with ordinality again (event, place), json_populate_record(null::%3$s, again.event) relay_event
            where %8$s order by ending.key, again.place""";

    private final Pipeline pipeline;
    private final String name;
    private final QueueTable queue;
    private final TableSchema schema;
    private final List<EventSelect> selects;

    public NewestEvents(Database staging, Pipeline pipeline, Registration registration) {
        this.pipeline = pipeline;
        this.name = Sql.literal(pipeline.name());
        this.queue = registration.queue();
        LogFormat format = registration.logFormat(pipeline);
        this.schema = format.schema();
        this.selects = pipeline.sinks().stream()
                .map(sink -> new EventSelect(staging, pipeline, sink, format))
                .toList();
    }

    /**
     * Follows the rows that this transaction has just queued. Live events wait from here until it ends.
     *
     * @param head the queue's, from before those rows
     * @param ranks one SQL array for each row; none if each row is newer than those before it
     * @param passedOver the sinks that are not to get the events
     */
    public void queueBehindChunk(Connection staging, long head, List<String> ranks, List<String> passedOver)
            throws SQLException {
        String rank = ranks.isEmpty()
                ? "'{0}'::numeric[]"
                : "(%s::jsonb ->> (row_number() over (order by relay_seq) - 1)::int)::numeric[]"
                        .formatted(Sql.literal(ranks.stream().collect(joining("\",\"", "[\"", "\"]"))));
        String rows = """
                (select *, %s as relay_rank, row_to_json(relay_event.*) as relay_json from %s relay_event
                 where relay_seq > %d and xmin = pg_current_xact_id()::xid) chunk""".formatted(rank, queue.table().sql(), head);
        if (!ranks.isEmpty()) {
            run(staging, route -> REMEMBER.formatted(name, candidates(rows, route)));
        }

        // Most of the recorded events are taken before the lock, so that live ones wait only for a moment.
        takeRecorded(staging);
        Sql.execute(staging, "select pg_advisory_xact_lock(hashtext('relay recording'), hashtext(" + name + "))");
        takeRecorded(staging);
        if (Sql.rows(staging, "select from relay.newest_events where pipeline = " + name + " limit 1")
                .isEmpty()) {
            return;
        }
        queueAgain(staging, rows, true, passedOver, "newest.ids <> ending.ids");

        // Some sinks judge a replay by its id. They get a plain repeat of a live event, or of a row that fills a gap.
        List<String> others =
                pipeline.sinkNamesWhere(sink -> !sink.ignoresOldReplays() || passedOver.contains(sink.name()));
        if (others.size() < pipeline.sinks().size()) {
            queueAgain(staging, rows, false, others, "newest.rank[1] = 1 or " + Recording.followsGap(pipeline.name()));
        }
    }

    private void queueAgain(Connection staging, String rows, boolean replay, List<String> passedOver, String condition)
            throws SQLException {
        List<String> names = schema.columns().stream()
                .flatMap(column -> column.names().stream())
                .toList();
        String values = names.stream()
                .map(each -> "relay_event." + Sql.identifier(each))
                .collect(joining(", "));
        String table = queue.table().sql();
        String columns = Sql.identifiers(names);
        String done = passedOver.isEmpty() ? "null" : Sql.arrayLiteral(passedOver);
        run(
                staging,
                route -> QUEUE_AGAIN.formatted(
                        name, candidates(rows, route), table, columns, values, replay, done, condition));
    }

    private void takeRecorded(Connection staging) throws SQLException {
        String rows = """
                (select relay_event.*, array[1, relay_seq]::numeric[] as relay_rank, taken.event as relay_json
                 from taken, json_populate_record(null::%s, taken.event) relay_event) recorded""".formatted(queue.table().sql());
        run(
                staging,
                route -> "with taken as (delete from relay.recorded_events where pipeline = " + name
                        + " returning event) " + REMEMBER.formatted(name, candidates(rows, route)));
    }

    /** Runs a statement, given SQL for a row's route. If a sink's filter fails on some row, the filters are left out. */
    private void run(Connection staging, UnaryOperator<String> statement) throws SQLException {
        Stream<Integer> topics = pipeline.sinks().stream()
                .flatMap(sink -> sink.routingColumns().stream())
                .flatMap(column -> Column.find(schema.columns(), column).stream());
        String byTopic = hash(topics.toList());
        String route = "md5(%s::text || (%s))::uuid"
                .formatted(
                        byTopic,
                        selects.stream()
                                .map(select -> "(" + select.filter() + " is true)::text")
                                .collect(joining(" || ")));
        try {
            Sql.execute(staging, "savepoint filtered; " + statement.apply(route) + "; release filtered");
        } catch (SQLException error) {
            SqlFailures.rethrowUnlessData(error);
            // Each row is then a route of its own, which repeats more events and leaves none out.
            Sql.execute(
                    staging,
                    "rollback to filtered; " + statement.apply(hash(schema.idColumns())) + "; release filtered");
        }
    }

    private String candidates(String rows, String route) {
        return "select %s as key, %s as route, %s as id, relay_rank as rank, relay_json as event, relay_seq as seq from %s"
                .formatted(
                        hash(schema.keyColumns()),
                        route,
                        hash(schema.idColumns()),
                        selects.get(0).underEveryName(rows, List.of("relay_rank", "relay_json")));
    }

    /** A backfill and the subscription may spell one moment, or one string of bytes, differently. */
    private String hash(List<Integer> columns) {
        return columns.stream()
                .map(schema.columns()::get)
                .map(column -> Sql.identifier(column.name())
                        + (PgText.dependsOnSettings(column.type())
                                ? "::" + column.type().name()
                                : ""))
                .collect(joining(", ", "md5(row(", ")::text)::uuid"));
    }
}
