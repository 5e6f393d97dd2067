package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Jvm;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Scratch;
import java.nio.file.Path;
import java.util.List;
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

    private final Scratch directory = Scratch.create("debezium");
    private final Path worker;
    private final Path connector;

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

    /** Tuned, sending whole changes as JSON without schemas. The topic's name must end in {@code .public.outbox}. */
    static Debezium ofChanges(Outbox outbox, Kafka kafka, Topic topic, boolean snapshot) {
        return new Debezium(
                outbox,
                kafka,
                new Tuning(
                        Tuning.TUNED.worker() + """
        key.converter=org.apache.kafka.connect.json.JsonConverter
        value.converter=org.apache.kafka.connect.json.JsonConverter
        key.converter.schemas.enable=false
        value.converter.schemas.enable=false
        """,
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
        worker = directory.write(
                "worker.properties", """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:%d
                offset.storage.file.filename=%s/offsets
                plugin.discovery=service_load
                %s""".formatted(kafka.brokers(), Ports.free(), directory.path(), tuning.worker()));
        connector = directory.write("connector.properties", """
                name=outbox
                connector.class=io.debezium.connector.postgresql.PostgresConnector
                database.hostname=127.0.0.1
                database.port=%d
                database.dbname=%s
                database.user=%s
                database.password=%s
                plugin.name=pgoutput
                slot.name=%s
                publication.name=peers
                table.include.list=public.outbox
                %s""".formatted(
                        source.port(), source.name(), Postgres.SUPERUSER, Postgres.PASSWORD, slot, tuning.connector()));
    }

    @Override
    public ChildProcess start() {
        return Jvm.start(
                Debezium.class,
                "debezium.classpath",
                List.of("-Xms256m", "-Xmx2g", "-Djava.io.tmpdir=" + directory.path()),
                List.of("org.apache.kafka.connect.cli.ConnectStandalone", worker.toString(), connector.toString()));
    }

    @Override
    public void close() {
        directory.close();
    }
}
