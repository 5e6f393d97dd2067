package dev.relay.sink.kafka;

import static java.util.stream.Collectors.toMap;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Reads topics' committed records, each once, with no consumer group. One thread. */
final class TopicScanner implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(200);

    /** Longer than the minute after which Kafka aborts a transaction by default. */
    private static final Duration STALL = Duration.ofSeconds(90);

    private final KafkaClients clients;
    private final KafkaAdmin admin;
    private final Map<String, Uuid> topicIds = new HashMap<>();
    private final Map<TopicPartition, Long> positions = new HashMap<>();
    private @Nullable KafkaConsumer<byte[], byte[]> consumer;

    TopicScanner(KafkaClients clients, KafkaAdmin admin) {
        this.clients = clients;
        this.admin = admin;
    }

    /** Gives the records that earlier calls have not, including all that are committed now. A missing topic has none. */
    void catchUp(String topic, Consumer<ConsumerRecord<byte[], byte[]>> records) {
        KafkaAdmin.Topic found = admin.describe(topic);
        if (found.hidden()) {
            throw KafkaFailures.unreadable(clients.config(), topic);
        }
        TopicDescription description = found.description();
        Uuid id = description == null ? null : description.topicId();
        Uuid former = id == null ? topicIds.get(topic) : topicIds.put(topic, id);
        if (former != null && !former.equals(id)) {
            throw Failure.unavailable(KafkaFailures.name(clients.config()) + ": the topic " + topic
                    + " was deleted while Relay was reading it.");
        }
        try {
            if (description != null) {
                read(unreadEnds(description), records);
            }
        } catch (TopicAuthorizationException denied) {
            throw KafkaFailures.unreadable(clients.config(), topic);
        } catch (KafkaException failed) {
            throw KafkaFailures.classify(clients.config(), failed);
        }
    }

    /**
     * These ends count uncommitted records too. A consumer's own would stop at another producer's open transaction,
     * short of records that Relay has committed since.
     */
    private Map<TopicPartition, Long> unreadEnds(TopicDescription topic) {
        Map<TopicPartition, OffsetSpec> latest = topic.partitions().stream()
                .collect(
                        toMap(part -> new TopicPartition(topic.name(), part.partition()), part -> OffsetSpec.latest()));
        Map<TopicPartition, Long> ends = new HashMap<>();
        admin.ask(client -> client.listOffsets(latest).all()).forEach((partition, end) -> {
            if (end.offset() > positions.getOrDefault(partition, 0L)) {
                ends.put(partition, end.offset());
            }
        });
        return ends;
    }

    private void read(Map<TopicPartition, Long> ends, Consumer<ConsumerRecord<byte[], byte[]>> records) {
        if (ends.isEmpty()) {
            return;
        }
        if (consumer == null) {
            consumer = clients.consumer(false);
        }
        KafkaConsumer<byte[], byte[]> reader = consumer;
        reader.assign(ends.keySet());
        reader.resume(ends.keySet());
        // Where retention has removed an offset, the consumer goes on from the first that is left.
        ends.keySet().forEach(partition -> reader.seek(partition, positions.getOrDefault(partition, 0L)));
        Interval stalled = new Interval(STALL);
        stalled.restart();
        while (!ends.isEmpty()) {
            reader.poll(POLL).forEach(records);
            for (TopicPartition partition : List.copyOf(ends.keySet())) {
                Long position = reader.position(partition);
                if (!position.equals(positions.put(partition, position))) {
                    stalled.restart();
                }
                if (position >= ends.getOrDefault(partition, 0L)) {
                    ends.remove(partition);
                    reader.pause(List.of(partition));
                }
            }
            if (!ends.isEmpty() && stalled.due()) {
                throw Failure.unavailable(KafkaFailures.name(clients.config()) + " gives no more records of "
                        + ends.keySet().iterator().next()
                        + ". Check that its leader is up, and that no producer keeps a transaction open there.");
            }
        }
    }

    @Override
    public void close() {
        if (consumer != null) {
            consumer.close(CloseOptions.timeout(Duration.ZERO));
        }
    }
}
