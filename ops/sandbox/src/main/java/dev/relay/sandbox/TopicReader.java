package dev.relay.sandbox;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Reads a topic from its start as a {@code read_committed} consumer. Each call goes on from the last. One thread. */
public final class TopicReader implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(50);
    private static final Duration LONGEST_STALL = Duration.ofMinutes(1);

    private final KafkaConsumer<byte[], byte[]> consumer;
    private final String topic;

    public TopicReader(String brokers, String topic) {
        this.consumer = consumer(brokers);
        this.topic = topic;
    }

    /** Such a consumer with no partitions yet, for a caller that reads many topics at once. */
    public static KafkaConsumer<byte[], byte[]> consumer(String brokers) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                brokers,
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "allow.auto.create.topics",
                false,
                "fetch.max.wait.ms",
                50,
                "max.poll.records",
                10_000);
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    /** Returns as soon as there are records, or with none after a moment. */
    public List<ConsumerRecord<byte[], byte[]>> poll() {
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        if (topicExists()) {
            consumer.poll(POLL).forEach(records::add);
        } else {
            Unchecked.run(() -> Thread.sleep(POLL.toMillis()));
        }
        return records;
    }

    /** Waits for at least so many more records, and throws if they do not come in time. */
    public List<ConsumerRecord<byte[], byte[]>> take(int count, Duration timeout) {
        Instant deadline = Instant.now().plus(timeout);
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        while (records.size() < count) {
            if (Instant.now().isAfter(deadline)) {
                throw new IllegalStateException("Only %d of %d records reached %s within %d s."
                        .formatted(records.size(), count, topic, timeout.toSeconds()));
            }
            records.addAll(poll());
        }
        return records;
    }

    /** Reads what is committed now. An open transaction hides itself and all that follows it in its partitions. */
    public List<ConsumerRecord<byte[], byte[]>> readToEnd() {
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        readToEnd(records::add);
        return records;
    }

    /** The same, for more records than fit in memory. */
    public void readToEnd(Consumer<ConsumerRecord<byte[], byte[]>> handler) {
        if (!topicExists()) {
            return;
        }
        Map<TopicPartition, Long> ends = consumer.endOffsets(consumer.assignment());
        Instant lastProgress = Instant.now();
        while (ends.entrySet().stream().anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
            List<ConsumerRecord<byte[], byte[]>> records = poll();
            records.forEach(handler);
            if (!records.isEmpty()) {
                lastProgress = Instant.now();
            } else if (Instant.now().isAfter(lastProgress.plus(LONGEST_STALL))) {
                throw new IllegalStateException("Kafka stopped serving " + topic + " before its end.");
            }
        }
    }

    private boolean topicExists() {
        if (consumer.assignment().isEmpty()) {
            consumer.assign(consumer.partitionsFor(topic).stream()
                    .map(partition -> new TopicPartition(topic, partition.partition()))
                    .toList());
        }
        return !consumer.assignment().isEmpty();
    }

    @Override
    public void close() {
        consumer.close(CloseOptions.timeout(Duration.ZERO));
    }
}
