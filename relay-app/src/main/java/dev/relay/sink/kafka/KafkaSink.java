package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.sink.ExactlyOnceSink;
import dev.relay.sink.Rejections;
import dev.relay.staging.TopicClaims;
import dev.relay.staging.TopicIds;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Writes each batch in one transaction, under an id that the worker's successor can fence. */
final class KafkaSink implements ExactlyOnceSink {
    /** What the producer adds to a record's own bytes, at most, with a dozen headers. */
    private static final int RECORD_OVERHEAD = 128;

    private final KafkaSinkConfig config;
    private final KafkaClients clients;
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
            EventStream stream,
            KafkaRecords records,
            TopicClaims claims,
            Transactions transactions) {
        this.config = clients.config();
        this.clients = clients;
        this.records = records;
        this.admin = admin;
        this.transactions = transactions;
        this.templated = new TemplatedTopics(clients, admin);
        this.deletions = config.topic().isFixed() ? null : new DeletionWatch(admin, transactions::close);
        this.truncates =
                stream.isMirror() ? new Truncates(clients, admin, transactions, stream.origin(), claims) : null;
        this.lostTopics = truncates == null ? null : new LostTopics(config.topic(), admin, new TopicIds(claims));
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        return write(events, rejections, null);
    }

    @Override
    public boolean hasCommitted(long worker, String receipt) {
        return new Receipts(clients).isCommitted(worker, receipt);
    }

    @Override
    public Optional<String> write(List<ChangeEvent> batch, Rejections rejections, @Nullable Journal journal) {
        List<ChangeEvent> events =
                batch.stream().filter(event -> !records.messages().skips(event)).toList();
        if (events.isEmpty()) {
            return Optional.empty();
        }
        Set<String> distinct = new HashSet<>();
        try {
            // All that may wait for a server is done before the transaction begins.
            @Nullable String[] topics = topics(events, distinct);
            Map<String, String> unusable = deletions == null ? Map.of() : templated.unusable(distinct);
            unusable.keySet().forEach(distinct::remove);
            for (int index = 0; index < topics.length; index++) {
                ChangeEvent event = events.get(index);
                String reason = topics[index] == null
                        ? "the topic " + config.topic().text() + " needs a column that is NULL"
                        : unusable.get(topics[index]);
                if (reason != null) {
                    topics[index] = null;
                    // A topic that does not exist has nothing to truncate.
                    if (event.op() != ChangeEvent.Op.TRUNCATE || TemplatedTopics.isDenial(reason)) {
                        rejections.add(event, reason);
                    }
                } else {
                    records.messages().prepare(event, requireNonNull(topics[index]));
                }
            }
            Supplier<Optional<String>> send = () -> send(events, topics, distinct, rejections, journal);
            return deletions == null ? send.get() : deletions.during(distinct, send);
        } catch (KafkaException | IllegalStateException failed) {
            throw KafkaDiagnosis.explain(clients, distinct, failed);
        }
    }

    private @Nullable String[] topics(List<ChangeEvent> events, Set<String> distinct) {
        @Nullable String[] topics = new String[events.size()];
        for (int index = 0; index < topics.length; index++) {
            String topic = records.topic(events.get(index));
            if (topic != null && (index == 0 || !topic.equals(topics[index - 1]))) {
                distinct.add(topic);
            }
            topics[index] = topic;
        }
        return topics;
    }

    /** An event whose topic is null is not sent. */
    private Optional<String> send(
            List<ChangeEvent> events,
            @Nullable String[] topics,
            Set<String> distinct,
            Rejections rejections,
            @Nullable Journal journal) {
        transactions.awaitMetadata(distinct);
        if (lostTopics != null) {
            lostTopics.beforeWriting(distinct);
        }
        ChangeEvent first = events.get(0);
        String firstTopic = topics[0];
        if (truncates != null && firstTopic != null && first.op() == ChangeEvent.Op.TRUNCATE) {
            truncates.apply(
                    first, records.record(firstTopic, first), records.messages().hasTruncates(first.schema()), journal);
            return Optional.empty();
        }
        transactions.begin();
        for (int index = 0; index < topics.length && !transactions.hasFailed(); index++) {
            String topic = topics[index];
            if (topic != null && !rejections.stops(events.get(index))) {
                hand(topic, events.get(index), rejections);
            }
        }
        // The producer fails innocent records with a bad one's exception, so only a lone record's is explained.
        return Optional.ofNullable(transactions.end(journal))
                .map(refusal -> events.size() == 1 && firstTopic != null
                        ? explain(records.record(firstTopic, first), refusal)
                        : "Kafka refuses a record");
    }

    /** Hands an event to the producer, unless Kafka is sure to refuse it. That spares aborted transactions. */
    private void hand(String topic, ChangeEvent event, Rejections rejections) {
        ProducerRecord<byte[], byte[]> record;
        try {
            record = records.record(topic, event);
        } catch (Unencodable refused) {
            rejections.add(event, refused.reason());
            return;
        }
        long size = KafkaRecords.size(record);
        if (size + RECORD_OVERHEAD > transactions.maxRecordBytes()) {
            rejections.add(
                    event,
                    "the record is " + (size + RECORD_OVERHEAD) + " bytes, over the limit of "
                            + transactions.maxRecordBytes()
                            + ". Raise max.request.size in the sink's properties, and the topic's max.message.bytes");
            return;
        }
        if (record.partition() != null && !hasPartition(topic, record.partition())) {
            rejections.add(
                    event,
                    "the column " + config.partition() + " names a partition that " + topic
                            + " lacks. Add partitions, or correct the event");
            return;
        }
        transactions.send(record, size);
        if (record.value() != null && records.messages().needsTombstone(event)) {
            // A tombstone follows, for compaction.
            List<Header> headers = List.of(record.headers().toArray());
            transactions.send(new ProducerRecord<>(topic, null, record.key(), null, headers), 0);
        }
    }

    /** The producer would wait for such a partition to appear, and so stop every key. */
    private boolean hasPartition(String topic, int partition) {
        return partition < transactions.partitions(topic)
                || partition
                        < admin.ask(client -> client.describeTopics(List.of(topic))
                                .allTopicNames()
                                .thenApply(topics -> requireNonNull(topics.get(topic))
                                        .partitions()
                                        .size()));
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
        if (refusal instanceof InvalidTimestampException) {
            // The broker's words quote the value.
            return "the record's timestamp is further from now than " + topic
                    + " allows. Raise its message.timestamp.after.max.ms or before.max.ms, or correct the event";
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
