package dev.relay.sink.kafka;

import dev.relay.sink.ExactlyOnceSink;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** One worker's producer, a transaction at a time. With {@code fencing: false} a transaction is only a flush. */
@SuppressWarnings("FutureReturnValueIgnored") // The callback gets each result.
final class Transactions implements AutoCloseable {
    private static final int PADDING_BYTES = 64 << 10;

    private final KafkaSinkConfig config;
    private final KafkaProducer<byte[], byte[]> producer;
    private final long bufferBytes;
    private final long maxRecordBytes;
    private final AtomicReference<@Nullable Exception> firstError = new AtomicReference<>();
    private final Callback noteError = (metadata, error) -> note(error);
    private String lastTopic = "";
    private long unflushed;
    private boolean empty;

    /** Null without {@code exactly_once}. */
    private final @Nullable ConsumerGroupMetadata receiptGroup;

    Transactions(KafkaClients clients, long worker, long bufferBytes) {
        this.config = clients.config();
        this.bufferBytes = bufferBytes;
        this.receiptGroup = config.exactlyOnce() ? new Receipts(clients).group(worker) : null;
        this.producer = clients.producer(worker, bufferBytes);
        this.maxRecordBytes = clients.maxRecordBytes();
    }

    /** The largest record that the producer takes. */
    long maxRecordBytes() {
        return maxRecordBytes;
    }

    /** Waits for the topics' metadata now, since a wait inside a transaction would hold back their consumers. */
    void awaitMetadata(Collection<String> topics) {
        topics.forEach(producer::partitionsFor);
    }

    /** As the producer last heard, which may be minutes ago. */
    int partitions(String topic) {
        return producer.partitionsFor(topic).size();
    }

    void begin() {
        firstError.set(null);
        unflushed = 0;
        empty = true;
        if (config.fencing()) {
            producer.beginTransaction();
        }
    }

    /** After an error the rest would fail too, and each might first wait out a timeout. */
    boolean hasFailed() {
        return firstError.get() != null;
    }

    void send(ProducerRecord<byte[], byte[]> record, long size) {
        lastTopic = record.topic();
        empty = false;
        try {
            producer.send(record, noteError);
        } catch (KafkaException earlierRecordFailed) {
            note(earlierRecordFailed);
        }
        unflushed += size;
        // The producer never frees a buffer, so it would keep as much as its largest batch.
        if (unflushed > bufferBytes) {
            producer.flush();
            unflushed = 0;
        }
    }

    private void note(@Nullable Exception error) {
        if (error != null) {
            firstError.updateAndGet(first ->
                    first == null || (!KafkaFailures.rejectsRecord(first) && KafkaFailures.rejectsRecord(error))
                            ? error
                            : first);
        }
    }

    /** Returns null if the records are committed, or the broker's refusal of one of them. Any other error is thrown. */
    @Nullable
    Exception end() {
        return end(null);
    }

    /** With a journal, the transaction also commits a receipt. Staging records that while the records are under way. */
    @Nullable
    Exception end(ExactlyOnceSink.@Nullable Journal journal) {
        if (journal != null && !empty && !hasFailed()) {
            String receipt = Receipts.on(lastTopic);
            orAbort(() -> journal.prepare(receipt));
            producer.flush();
            if (!hasFailed()) {
                producer.sendOffsetsToTransaction(Receipts.asOffset(receipt), receiptGroup);
            }
            orAbort(journal::awaitPrepared);
        }
        producer.flush();
        Exception error = firstError.get();
        if (error != null && !KafkaFailures.rejectsRecord(error)) {
            throw error instanceof KafkaException known ? known : KafkaFailures.classify(config, error);
        }
        if (config.fencing() && error == null) {
            producer.commitTransaction();
        } else if (config.fencing()) {
            abortUnderNewEpoch();
        }
        return error;
    }

    /** While staging is down nobody fences this worker, and its open transaction would hold consumers back. */
    private void orAbort(Runnable inStaging) {
        try {
            inStaging.run();
        } catch (RuntimeException failed) {
            try {
                producer.abortTransaction();
            } catch (KafkaException | IllegalStateException alsoFailed) {
                failed.addSuppressed(alsoFailed);
            }
            throw failed;
        }
    }

    /**
     * Before Kafka 4.0, a delayed copy of an abort can undo part of the next transaction that has the same epoch
     * (KAFKA-17754). The producer raises its epoch with the abort if it has noted an error by then, but it notes the
     * broker's only after it has let {@code flush} return. So it is given an error that it notes at once: a record over
     * its own size limit, which is never sent.
     *
     * <p>That request for an epoch names the current one, so it fails for a worker that has been fenced. A new
     * producer's would not.
     */
    private void abortUnderNewEpoch() {
        Header padding = new RecordHeader("padding", new byte[PADDING_BYTES]);
        int copies = (int) (maxRecordBytes / PADDING_BYTES) + 1;
        send(new ProducerRecord<>(lastTopic, null, new byte[0], null, Collections.nCopies(copies, padding)), 0);
        producer.abortTransaction();
    }

    /** Another thread may call this, to end a write that is waiting. */
    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
