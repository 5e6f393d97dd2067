package dev.relay.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class KafkaIT {
    @Test
    @Tag("long")
    void servesOnlyCommittedRecordsBeforeAndAfterACrash() {
        try (Kafka kafka = Kafka.start(Map.of());
                TopicReader early = kafka.tail("t")) {
            assertThat(early.readToEnd()).isEmpty();
            kafka.createTopic("t", 2, Map.of());
            Map<String, Object> settings = Map.of("bootstrap.servers", kafka.brokers(), "transactional.id", "test");
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
                producer.initTransactions();
                producer.beginTransaction();
                Unchecked.run(() -> producer.send(new ProducerRecord<>("t", "key", "aborted"))
                        .get());
                producer.abortTransaction();
                producer.beginTransaction();
                Unchecked.run(() -> producer.send(new ProducerRecord<>("t", "key", "committed"))
                        .get());
                producer.commitTransaction();
            }
            assertThat(early.take(1, Duration.ofSeconds(30))).hasSize(1);

            kafka.crash();
            kafka.start();

            assertThat(kafka.readAll("t"))
                    .map(record -> new String(record.value(), UTF_8))
                    .containsExactly("committed");
        }
    }

    @Test
    void aClusterKeepsItsRecordsWhenTheLeaderMovesAndThenCrashes() {
        TopicPartition partition = new TopicPartition("t", 0);
        try (KafkaCluster kafka = KafkaCluster.start(
                3, Map.of("broker.session.timeout.ms", "3000", "broker.heartbeat.interval.ms", "500"))) {
            kafka.createTopic("t", 1);
            Map<String, Object> settings = Map.of("bootstrap.servers", kafka.brokers());
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
                Unchecked.run(
                        () -> producer.send(new ProducerRecord<>("t", "kept")).get());
            }
            Kafka first = kafka.leaderOf(partition);

            kafka.moveLeaders();
            Kafka second = kafka.leaderOf(partition);
            second.crash();

            assertThat(second).isNotSameAs(first);
            assertThat(first.readAll("t"))
                    .map(record -> new String(record.value(), UTF_8))
                    .containsExactly("kept");
        }
    }
}
