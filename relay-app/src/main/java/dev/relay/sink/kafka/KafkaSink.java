package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.TopicClaims;
import dev.relay.staging.TopicIds;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Writes each batch in one transaction, under an id that the worker's successor can fence. */
final class KafkaSink implements Sink {
    /** What the producer adds to a record's own bytes, at most, with a dozen headers. */
    private static final int RECORD_OVERHEAD = 128;

    private final KafkaSinkConfig config;
    private final KafkaClients clients;
    private final EventShape shape;
    private final KafkaRecords records;
    private final KafkaAdmin admin;
    private final Transactions transactions;
    private final TemplatedTopics templated;
    private final Map<String, String> topicLimits = new HashMap<>();

    /** Null for a fixed topic, whose absence is an outage. */
    private final @Nullable DeletionWatch deletions;

    // These are null for a log.
    private final @Nullable Truncates truncates;
    private final @Nullable LostTopics lostTopics;

    /** Closes the admin client with itself. */
    KafkaSink(
            KafkaClients clients,
            KafkaAdmin admin,
            EventShape shape,
            KafkaRecords records,
            TopicClaims claims,
            Transactions transactions) {
        this.config = clients.config();
        this.clients = clients;
        this.shape = shape;
        this.records = records;
        this.admin = admin;
        this.transactions = transactions;
        this.templated = new TemplatedTopics(clients, admin);
        this.deletions = config.topic().isFixed() ? null : new DeletionWatch(admin, transactions::close);
        this.truncates = records instanceof ChangeRecords changes
                ? new Truncates(clients, admin, transactions, changes, claims)
                : null;
        this.lostTopics = truncates == null ? null : new LostTopics(config.topic(), admin, new TopicIds(claims));
    }

    @Override
    public Map<Event, String> write(List<Event> events) {
        Set<String> topics = Set.of();
        try {
            Batch batch = new Batch(events);
            topics = batch.distinctTopics;
            if (deletions == null) {
                batch.write();
            } else {
                batch.leaveOutUnusableTopics();
                deletions.during(batch.distinctTopics, batch::write);
            }
            return batch.rejections.reasons();
        } catch (KafkaException | IllegalStateException failed) {
            throw KafkaDiagnosis.explain(clients, topics, failed);
        }
    }

    /** One call of {@link #write}. All that may wait for a server is done before its first transaction begins. */
    private final class Batch {
        private final List<Event> events;
        private final Rejections rejections = new Rejections(shape);
        private final Set<String> distinctTopics = new HashSet<>();

        /** Each event's, or null if it is not to be sent. */
        private final @Nullable String[] topics;

        Batch(List<Event> events) {
            this.events = events;
            this.topics = new String[events.size()];
            String previous = null;
            for (int index = 0; index < topics.length; index++) {
                String topic = records.topic(events.get(index));
                if (topic == null) {
                    reject(events.get(index), "the topic " + config.topic().text() + " needs a column that is NULL");
                } else if (!topic.equals(previous)) {
                    distinctTopics.add(topic);
                    previous = topic;
                }
                topics[index] = topic;
            }
        }

        void leaveOutUnusableTopics() {
            Map<String, String> unusable = templated.unusable(distinctTopics);
            for (int index = 0; index < topics.length && !unusable.isEmpty(); index++) {
                String reason = unusable.get(topics[index]);
                if (reason != null) {
                    topics[index] = null;
                    // A topic that does not exist has nothing to truncate.
                    if (!records.isTruncate(events.get(index)) || TemplatedTopics.isDenial(reason)) {
                        reject(events.get(index), reason);
                    }
                }
            }
            unusable.keySet().forEach(distinctTopics::remove);
        }

        /** A mirror would offer a key's later rows again, one round each, though they have the same topic. */
        private void reject(Event event, String reason) {
            if (truncates != null || !rejections.stops(event)) {
                rejections.add(event, reason);
            }
        }

        void write() {
            transactions.awaitMetadata(distinctTopics);
            if (lostTopics != null) {
                lostTopics.beforeWriting(distinctTopics);
            }
            int from = 0;
            for (int index = 0; truncates != null && index < topics.length; index++) {
                String topic = topics[index];
                if (topic != null && records.isTruncate(events.get(index))) {
                    writeRows(from, index);
                    truncates.apply(topic, events.get(index));
                    from = index + 1;
                }
            }
            writeRows(from, topics.length);
        }

        /**
         * The producer fails innocent records with a bad one's exception, so an event counts as rejected only when it
         * is refused alone. After a refusal the rest goes in smaller pieces, which grow again as they succeed.
         */
        private void writeRows(int start, int end) {
            int piece = end - start;
            int from = start;
            while (from < end) {
                int count = Math.min(end - from, piece);
                Exception refusal = send(from, from + count);
                if (refusal == null) {
                    from += count;
                    piece = 2 * count;
                } else if (count == 1) {
                    Event event = events.get(from);
                    rejections.add(event, explain(records.record(requireNonNull(topics[from]), event), refusal));
                    from++;
                } else {
                    piece = Math.max(1, count / 4);
                }
            }
        }

        /** Returns null if the events are committed, or the broker's refusal of one of them. */
        private @Nullable Exception send(int from, int to) {
            transactions.begin();
            for (int index = from; index < to && !transactions.hasFailed(); index++) {
                String topic = topics[index];
                if (topic != null && !rejections.stops(events.get(index))) {
                    hand(topic, events.get(index));
                }
            }
            return transactions.end();
        }

        /** Hands an event to the producer, unless Kafka is sure to refuse it. That spares aborted transactions. */
        private void hand(String topic, Event event) {
            ProducerRecord<byte[], byte[]> record = records.record(topic, event);
            long size = KafkaRecords.size(record) + RECORD_OVERHEAD;
            if (size > transactions.maxRecordBytes()) {
                rejections.add(
                        event,
                        "the record is " + size + " bytes, over the limit of " + transactions.maxRecordBytes()
                                + ". Raise max.request.size in the sink's properties, and the topic's max.message.bytes");
                return;
            }
            transactions.send(record, event.size());
            if (records.needsTombstone(event)) {
                List<Header> headers = List.of(record.headers().toArray());
                transactions.send(new ProducerRecord<>(topic, null, record.key(), null, headers), 0);
            }
        }
    }

    private String explain(ProducerRecord<byte[], byte[]> record, Exception refusal) {
        String topic = record.topic();
        if (refusal instanceof RecordTooLargeException) {
            String limit = topicLimits.computeIfAbsent(
                    topic,
                    unasked -> admin.topicSetting(topic, "max.message.bytes").orElse("its topic"));
            return "the record is " + KafkaRecords.size(record) + " bytes, over the limit of " + limit
                    + ". Raise the topic's max.message.bytes";
        }
        if (record.key() == null && String.valueOf(refusal.getMessage()).contains("without key")) {
            return "the row's key is NULL, and the compacted topic " + topic
                    + " takes no record without key. Choose a key that is never NULL, or a topic that is not compacted";
        }
        return "Kafka refuses the record: for " + topic + ", it says: " + refusal.getMessage();
    }

    @Override
    public void review() {
        if (truncates != null && lostTopics != null) {
            truncates.review();
            lostTopics.review();
        }
    }

    @Override
    public boolean isMended(String reason) {
        return templated.isMended(reason) || (truncates != null && truncates.isMended(reason));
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
            List<String> ids = workers.stream()
                    .map(worker -> KafkaClients.transactionalId(worker, sink))
                    .toList();
            // A client keeps a thread and connections, which most sinks would never use again.
            try (KafkaAdmin once = new KafkaAdmin(clients)) {
                once.ask(client -> client.fenceProducers(ids).all());
            }
        }
    }

    @Override
    public void close() {
        if (deletions != null) {
            deletions.close();
        }
        transactions.close();
        if (truncates != null) {
            truncates.close();
        }
        admin.close();
    }
}
