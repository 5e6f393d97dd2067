package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Supplier;

/** A table's changes in another database: Relay's SQL sink against Debezium, Kafka and Debezium's JDBC sink. */
final class TablesToPostgres implements Scenario {
    private static final Duration OFTEN = Duration.ofMillis(50);

    /** Large batches in one statement each, and a task for each of two cores. */
    private static final String TUNED_SINK = """
            collection.name.format=outbox
            tasks.max=2
            batch.size=5000
            consumer.override.max.poll.records=5000
            consumer.override.max.partition.fetch.bytes=8388608
            dialect.postgres.unnest.insert.enabled=true
            """;

    private static final String DIGEST = """
            select count(*) || ' ' || sum(hashtextextended(row(id, aggregatetype, aggregateid, type, payload::jsonb)::text, 0))
            from outbox""";

    private final Rig rig;
    private final Supplier<Results<Drain>> relay;
    private final Supplier<Results<Drain>> throughJson;
    private final Supplier<Results<Drain>> throughAvro;

    TablesToPostgres(Rig rig) {
        this.rig = rig;
        Backlog backlog = rig.backlog(rig.events / 2, 10);
        throughJson = backlog.enter(
                Contender.DEBEZIUM,
                "to PostgreSQL as Connect JSON",
                outbox -> debezium(outbox, ConnectWorker.JSON_WITH_SCHEMAS));
        throughAvro = backlog.enter(
                Contender.DEBEZIUM,
                "to PostgreSQL as Avro",
                outbox -> debezium(outbox, ConnectWorker.avro(rig.registry())));
        relay = backlog.enter(Contender.RELAY, "to PostgreSQL", this::relay);
    }

    @Override
    public void measure(Report report) {
        report.figure("Tables to PostgreSQL", " events/s", Drain::rate, relay.get(), Target.NONE)
                .against(throughJson.get().titled("Debezium, Connect JSON"), Target.atLeast(3))
                .against(throughAvro.get().titled("Debezium, Avro"), Target.atLeast(3));
    }

    private Backlog.Trial debezium(Outbox outbox, String converters) {
        Database target = new Database(rig.servers.primary());
        // Two tasks that both found no table would race to make it.
        target.execute("create table outbox (" + Outbox.COLUMNS + ")");
        Topic topic = new Topic(rig.servers.kafka(), "public.outbox");
        Debezium debezium = Debezium.ofChanges(outbox, rig.servers.kafka(), topic, false, converters)
                .into(target, topic, TUNED_SINK);
        return rows -> {
            try (target;
                    topic;
                    debezium) {
                return drain(debezium, outbox, target, rows.count());
            }
        };
    }

    private Backlog.Trial relay(Outbox outbox) {
        Database target = new Database(rig.servers.primary());
        MirrorPipeline pipeline = new MirrorPipeline(
                rig.servers,
                "{type: tables, url: \"%s\", include: [outbox]}".formatted(outbox.database.url()),
                "{type: sql, url: \"%s\"}".formatted(target.url()));
        pipeline.run("setup");
        return rows -> {
            try (target;
                    pipeline) {
                return drain(pipeline, outbox, target, rows.count());
            }
        };
    }

    /**
     * The clock runs from when the slot is first read until the target has the last row. The target's first row would be
     * too late, since Kafka or staging may by then hold much of the backlog.
     */
    private Drain drain(Publisher publisher, Outbox outbox, Database target, int count) {
        // Counting all rows again and again would take CPU from the contender. These are enough to be in every lane.
        String lastIds = outbox.database.value(
                "select array_agg(id) from (%s) last".formatted(outbox.rows("" + (count - 500), "" + (count - 1))));
        rig.servers.checkpoint();
        ChildProcess process = publisher.start();
        outbox.database.await(
                "exists (select from pg_replication_slots where active and database = current_database())", OFTEN);
        Instant began = Instant.now();
        target.await(
                "not exists (select from unnest('%s'::uuid[]) wanted where (select true from outbox where id = wanted) is null)"
                        .formatted(lastIds),
                OFTEN);
        Instant ended = Instant.now();
        String complete = "count(*) = %d from outbox".formatted(count);
        if (!target.holds(complete)) {
            target.await(complete, OFTEN);
            ended = Instant.now();
        }
        rig.stop(process);
        if (!target.value(DIGEST).equals(outbox.database.value(DIGEST))) {
            throw new IllegalStateException("The target's rows are not the source's.");
        }
        return new Drain(count, Duration.between(began, ended), null);
    }
}
