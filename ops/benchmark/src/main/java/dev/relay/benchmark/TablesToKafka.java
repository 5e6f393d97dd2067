package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** A whole table's changes in Debezium's envelope: streamed from the slot, and as a first copy. */
final class TablesToKafka implements Scenario {
    /** What both sides write: more keys of Relay's sink, the converters of Debezium's worker, and a check. */
    private record Records(String sink, String converters, IntFunction<Arrivals> arrivals) {
        static Records json(String sink) {
            return new Records(sink, ConnectWorker.JSON, Arrivals::ofEnvelopes);
        }
    }

    private static final Records USUAL = Records.json("");

    private final Rig rig;
    private final Backlog backlog;
    private final List<Scenario> parts = new ArrayList<>();

    private TablesToKafka(Rig rig) {
        this.rig = rig;
        this.backlog = rig.backlog(rig.events, 10);
    }

    /** Relay writes its own format. */
    static TablesToKafka usual(Rig rig) {
        TablesToKafka scenario = new TablesToKafka(rig);
        scenario.addStreaming("Tables to Kafka, streaming", "JSON", () -> USUAL);
        scenario.addFirstCopy();
        return scenario;
    }

    /** Relay writes the very records that Debezium does. */
    static TablesToKafka inDebeziumsFormat(Rig rig) {
        TablesToKafka scenario = new TablesToKafka(rig);
        scenario.addStreaming("format: debezium, as JSON", "JSON", () -> Records.json(", format: debezium"));
        scenario.addStreaming(
                "format: debezium, as Avro",
                "Avro",
                () -> new Records(
                        ", format: debezium, encoding: avro, schema_registry: \"%s\""
                                .formatted(rig.registry().url()),
                        ConnectWorker.avro(rig.registry()),
                        Arrivals::ofAvroEnvelopes));
        return scenario;
    }

    @Override
    public void measure(Report report) {
        parts.forEach(part -> part.measure(report));
    }

    private void addStreaming(String heading, String encoding, Supplier<Records> records) {
        var debezium = backlog.enter(
                Contender.DEBEZIUM, "streaming " + encoding, outbox -> debezium(outbox, false, records.get()));
        var relay = backlog.enter(Contender.RELAY, heading, outbox -> stream(outbox, records.get()));
        parts.add(report -> {
            report.figure(heading, " events/s", Drain::rate, relay.get(), Target.NONE)
                    .against(debezium.get(), Target.atLeast(2));
            report.costs(heading, relay.get(), debezium.get());
        });
    }

    private void addFirstCopy() {
        var debezium = backlog.enter(
                Contender.DEBEZIUM,
                "first copy",
                outbox -> rows -> debezium(outbox, true, USUAL).run(rows));
        var relay = backlog.enter(Contender.RELAY, "first copy", outbox -> rows -> copy(outbox, rows));
        parts.add(
                report -> report.figure("Tables to Kafka, first copy", " rows/s", Drain::rate, relay.get(), Target.NONE)
                        .against(debezium.get(), Target.atLeast(2)));
    }

    private Topic topic() {
        return new Topic(rig.servers.kafka(), "public.outbox");
    }

    private Backlog.Trial debezium(Outbox outbox, boolean snapshot, Records records) {
        Topic topic = topic();
        return trial(
                topic, Debezium.ofChanges(outbox, rig.servers.kafka(), topic, snapshot, records.converters()), records);
    }

    private Backlog.Trial stream(Outbox outbox, Records records) {
        Topic topic = topic();
        MirrorPipeline relay = pipeline(outbox, topic, records);
        relay.run("setup");
        return trial(topic, relay, records);
    }

    private Backlog.Trial trial(Topic topic, Publisher publisher, Records records) {
        return rows -> {
            try (topic;
                    publisher) {
                rig.servers.checkpoint();
                return new DrainMeter(rig, topic, publisher.start())
                        .measure(records.arrivals().apply(rows.count()));
            }
        };
    }

    /** The clock starts when setup begins to copy. Only then does {@code relay run} start. */
    private Drain copy(Outbox outbox, Backlog.Rows rows) {
        try (Topic topic = topic();
                MirrorPipeline relay = pipeline(outbox, topic, USUAL)) {
            rig.servers.checkpoint();
            ChildProcess setup = relay.start("setup");
            relay.staging.await("to_regclass('relay.queue_m') is not null", Duration.ofMillis(10));
            Instant began = Instant.now();
            Drain drain = new DrainMeter(rig, topic, relay.start()).measure(Arrivals.ofEnvelopes(rows.count()), began);
            MirrorPipeline.await(setup);
            return drain;
        }
    }

    private MirrorPipeline pipeline(Outbox outbox, Topic topic, Records records) {
        return new MirrorPipeline(
                rig.servers,
                "{type: tables, url: \"%s\", include: [outbox]}".formatted(outbox.database.url()),
                "{type: kafka, brokers: \"%s\", topic: %s%s}"
                        .formatted(rig.servers.kafka().brokers(), topic.name(), records.sink()));
    }
}
