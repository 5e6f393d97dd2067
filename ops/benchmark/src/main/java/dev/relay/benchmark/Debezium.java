package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Kafka;
import java.util.concurrent.atomic.AtomicInteger;

/** Debezium's PostgreSQL connector, in a standalone Kafka Connect worker. */
final class Debezium implements Publisher {
    /** Settings for the worker and for the connector. */
    record Tuning(String worker, String connector) {
        static final Tuning DEFAULT = new Tuning("", "");
        static final Tuning TUNED = new Tuning("""
                producer.batch.size=262144
                producer.linger.ms=5
                """, """
                max.batch.size=16384
                max.queue.size=65536
                poll.interval.ms=10
                """);
    }

    private static final AtomicInteger SLOTS = new AtomicInteger();

    private final ConnectWorker worker;

    /** With its outbox event router and string converters. */
    Debezium(Outbox outbox, Kafka kafka, String topicPrefix, Tuning tuning) {
        this(outbox, kafka, new Tuning(tuning.worker() + """
        key.converter=org.apache.kafka.connect.storage.StringConverter
        value.converter=org.apache.kafka.connect.storage.StringConverter
        """, tuning.connector() + """
        snapshot.mode=no_data
        topic.prefix=source
        transforms=outbox
        transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
        transforms.outbox.route.topic.replacement=%s${routedByValue}
        """.formatted(topicPrefix)));
    }

    /** Tuned, sending whole changes through these converters. The topic's name must end in {@code .public.outbox}. */
    static Debezium ofChanges(Outbox outbox, Kafka kafka, Topic topic, boolean snapshot, String converters) {
        return new Debezium(
                outbox,
                kafka,
                new Tuning(
                        Tuning.TUNED.worker() + converters,
                        Tuning.TUNED.connector()
                                + """
        snapshot.mode=%s
        topic.prefix=%s
        """.formatted(
                                                snapshot ? "initial" : "no_data",
                                                topic.name().replace(".public.outbox", ""))));
    }

    Debezium(Outbox outbox, Kafka kafka, Tuning tuning) {
        Database source = outbox.database;
        String slot = "debezium_" + SLOTS.incrementAndGet();
        source.execute("select pg_create_logical_replication_slot('" + slot + "', 'pgoutput')");
        worker = new ConnectWorker(kafka, tuning.worker())
                .source(slot, source, "table.include.list=public.outbox\n" + tuning.connector());
    }

    /** Adds the JDBC sink to the same worker. */
    Debezium into(Database target, Topic topic, String settings) {
        worker.jdbcSink("sink-" + topic.name(), topic.name(), target, settings);
        return this;
    }

    @Override
    public ChildProcess start() {
        return worker.start();
    }

    @Override
    public void close() {
        worker.close();
    }
}
