package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.failure.Failure;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.jspecify.annotations.Nullable;

/** Writes each batch in one transaction, under an id that the worker's successor can fence. */
final class KafkaSink implements Sink {
    /** What the producer adds to a record's own bytes, at most, with a dozen headers. */
    private static final int RECORD_OVERHEAD = 128;

    private final KafkaSinkConfig config;
    private final EventShape shape;
    private final KafkaRecords records;
    private final KafkaClients clients;
    private final KafkaProducer<byte[], byte[]> producer;
    private final long maxRecordBytes;
    private final long bufferBytes;
    private final Map<String, String> topicLimits = new HashMap<>();
    private String lastLegalTopic = "-";

    KafkaSink(KafkaClients clients, EventShape shape, KafkaRecords records, long worker, long bufferBytes) {
        this.config = clients.config();
        this.shape = shape;
        this.records = records;
        this.clients = clients;
        this.producer = clients.producer(worker, bufferBytes);
        this.bufferBytes = bufferBytes;
        this.maxRecordBytes = clients.maxRecordBytes();
    }

    /**
     * The producer fails innocent records with a bad one's exception, so an event counts as rejected only when it is
     * refused alone. After a refusal the rest of the batch goes in smaller pieces, which grow again as they succeed.
     */
    @Override
    public Map<Event, String> write(List<Event> events) {
        Rejections rejections = new Rejections(shape);
        int piece = events.size();
        int from = 0;
        try {
            while (from < events.size()) {
                List<Event> sent = events.subList(from, Math.min(events.size(), from + piece));
                Exception refusal = send(sent, rejections);
                if (refusal == null) {
                    from += sent.size();
                    piece = 2 * sent.size();
                } else if (sent.size() == 1) {
                    rejections.add(sent.get(0), explain(sent.get(0), refusal));
                    from++;
                } else {
                    piece = Math.max(1, sent.size() / 4);
                }
            }
            return rejections.reasons();
        } catch (KafkaException | IllegalStateException failed) {
            throw KafkaFailures.classify(config, failed);
        }
    }

    /** Returns null if the events are committed, or the broker's refusal of one of them. */
    private @Nullable Exception send(List<Event> events, Rejections rejections) {
        AtomicReference<@Nullable Exception> firstError = new AtomicReference<>();
        Callback noteError = (metadata, error) -> {
            if (error != null) {
                firstError.updateAndGet(first ->
                        first == null || (!KafkaFailures.rejectsRecord(first) && KafkaFailures.rejectsRecord(error))
                                ? error
                                : first);
            }
        };
        if (config.fencing()) {
            producer.beginTransaction();
        }
        long unflushed = 0;
        // After an error the rest would fail too, and each might first wait out a timeout.
        for (int index = 0; index < events.size() && firstError.get() == null; index++) {
            if (!rejections.stops(events.get(index))) {
                hand(events.get(index), noteError, rejections);
                unflushed += events.get(index).size();
            }
            // The producer never frees a buffer, so it would keep as much as its largest batch.
            if (unflushed > bufferBytes) {
                producer.flush();
                unflushed = 0;
            }
        }
        producer.flush();
        Exception error = firstError.get();
        if (error != null && !KafkaFailures.rejectsRecord(error)) {
            throw KafkaFailures.classify(config, error);
        }
        if (config.fencing() && error == null) {
            producer.commitTransaction();
        } else if (config.fencing()) {
            producer.abortTransaction();
        }
        return error;
    }

    /** Hands an event to the producer, unless Kafka is sure to refuse it. That spares aborted transactions. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback gets the result.
    private void hand(Event event, Callback callback, Rejections rejections) {
        String topic = records.topic(event);
        if (topic == null) {
            rejections.add(event, "the topic " + config.topic().text() + " needs a column that is NULL");
            return;
        }
        if (!topic.equals(lastLegalTopic) && !TopicTemplate.isLegal(topic)) {
            rejections.add(
                    event,
                    "the row gives its topic an illegal name: \"" + topic.substring(0, Math.min(topic.length(), 300))
                            + "\" is not a topic name: " + TopicTemplate.RULE);
            return;
        }
        lastLegalTopic = topic;
        ProducerRecord<byte[], byte[]> record = records.record(topic, event);
        long size = KafkaRecords.size(record) + RECORD_OVERHEAD;
        if (size > maxRecordBytes) {
            rejections.add(
                    event,
                    "the record is " + size + " bytes, over the limit of " + maxRecordBytes
                            + ". Raise max.request.size in the sink's properties, and the topic's max.message.bytes");
            return;
        }
        try {
            producer.send(record, callback);
            if (records.needsTombstone(event)) {
                producer.send(
                        new ProducerRecord<>(
                                topic,
                                null,
                                record.key(),
                                null,
                                List.of(record.headers().toArray())),
                        callback);
            }
        } catch (KafkaException earlierRecordFailed) {
            callback.onCompletion(null, earlierRecordFailed);
        }
    }

    private String explain(Event event, Exception refusal) {
        String topic = requireNonNull(records.topic(event));
        if (!(refusal instanceof RecordTooLargeException)) {
            return "Kafka refuses the record: for " + topic + ", it says: " + refusal.getMessage();
        }
        return "the record is " + KafkaRecords.size(records.record(topic, event)) + " bytes, over the limit of "
                + topicLimits.computeIfAbsent(topic, this::limitOf) + ". Raise the topic's max.message.bytes";
    }

    private String limitOf(String topic) {
        try {
            return clients.setting(new ConfigResource(ConfigResource.Type.TOPIC, topic), "max.message.bytes");
        } catch (Failure notAllowedToLook) {
            return "its topic";
        }
    }

    @Override
    public void fence(List<Long> workers) {
        fence(workers, config.name());
    }

    @Override
    public void fenceFormer(long worker, String name) {
        fence(List.of(worker), name);
    }

    private void fence(List<Long> workers, String sink) {
        if (config.fencing()) {
            clients.admin(admin -> admin.fenceProducers(workers.stream()
                            .map(worker -> KafkaClients.transactionalId(worker, sink))
                            .toList())
                    .all());
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
