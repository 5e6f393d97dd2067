package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.TopicReader;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/** A round's topics, and all that a {@code read_committed} consumer has seen on them. */
final class Topics implements AutoCloseable {
    private final Admin admin;
    private final KafkaConsumer<byte[], byte[]> consumer;
    private final Map<String, List<Message>> messages = new HashMap<>();
    private final List<TopicPartition> partitions = new ArrayList<>();

    /**
     * A plain topic has one partition, because a truncate is ordered only within its own. A compacted topic takes no
     * truncate, so it has two.
     */
    Topics(Kafka kafka, Map<String, Boolean> compactedByName) {
        admin = kafka.admin();
        List<NewTopic> topics = new ArrayList<>();
        compactedByName.forEach((name, compacted) -> {
            int count = compacted ? 2 : 1;
            topics.add(new NewTopic(name, count, (short) 1)
                    .configs(Map.of("cleanup.policy", compacted ? "compact" : "delete")));
            messages.put(name, new ArrayList<>());
            for (int number = 0; number < count; number++) {
                partitions.add(new TopicPartition(name, number));
            }
        });
        Unchecked.run(() -> admin.createTopics(topics).all().get());
        consumer = TopicReader.consumer(kafka.brokers());
        consumer.assign(partitions);
    }

    /** Reads all that is committed now. */
    void catchUp() {
        Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
        Instant deadline = Instant.now().plusSeconds(120);
        while (partitions.stream()
                .anyMatch(partition -> consumer.position(partition) < ends.getOrDefault(partition, 0L))) {
            if (Instant.now().isAfter(deadline)) {
                throw new IllegalStateException("Kafka stopped serving the round's topics before their ends.");
            }
            consumer.poll(Duration.ofMillis(20)).forEach(this::keep);
        }
    }

    private void keep(ConsumerRecord<byte[], byte[]> record) {
        Header id = record.headers().lastHeader("id");
        of(record.topic())
                .add(new Message(
                        record.key() == null ? null : new String(record.key(), UTF_8),
                        Json.parse(record.value()),
                        id == null || id.value() == null ? "" : new String(id.value(), UTF_8),
                        record.headers().lastHeader("relay_replay") != null));
    }

    /** In order within each partition. */
    List<Message> of(String topic) {
        return messages.getOrDefault(topic, List.of());
    }

    @Override
    public void close() {
        consumer.close(CloseOptions.timeout(Duration.ZERO));
        try (admin) {
            Unchecked.run(() -> admin.deleteTopics(messages.keySet()).all().get());
        }
    }
}
