package dev.relay.benchmark;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.Unchecked;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The servers that all contenders share. */
record Servers(Postgres primary, Postgres staging, Kafka kafka) {
    /** Durable and sized as a small production server is. Staging gets nothing that the primary does not. */
    private static final Map<String, String> POSTGRES =
            Map.of("fsync", "on", "shared_buffers", "1GB", "max_wal_size", "4GB");

    static Servers forTiming(int postgresVersion) {
        FutureTask<Kafka> kafka = new FutureTask<>(() -> warmKafka(Map.of()));
        new Thread(kafka).start();
        return new Servers(
                Postgres.startLocal(postgresVersion, POSTGRES),
                Postgres.startLocal(postgresVersion, POSTGRES),
                Unchecked.get(kafka::get));
    }

    /** Keeps the writing of earlier work out of the part that is timed next. */
    void checkpoint() {
        primary.execute("postgres", "checkpoint");
        staging.execute("postgres", "checkpoint");
    }

    /** Otherwise whoever runs first would pay for compiling the broker and creating its internal topics. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing reads these records.
    static Kafka warmKafka(Map<String, String> overrides) {
        Map<String, String> broker = new HashMap<>(overrides);
        broker.put("log.segment.delete.delay.ms", "0");
        Kafka kafka = Kafka.startLocal(broker, List.of("-Xms1g", "-Xmx1g"));
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.brokers(), "transactional.id", "warm-up");
        try (Topic topic = new Topic(kafka);
                var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            producer.initTransactions();
            for (int transaction = 0; transaction < 20; transaction++) {
                producer.beginTransaction();
                for (int n = 0; n < 15_000; n++) {
                    producer.send(new ProducerRecord<>(topic.name(), new byte[Payload.ORDER.bytes(n)]));
                }
                producer.commitTransaction();
            }
        }
        return kafka;
    }
}
