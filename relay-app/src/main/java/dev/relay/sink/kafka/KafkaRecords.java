package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.Event;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Turns events into records. */
interface KafkaRecords {
    Header REPLAY = new RecordHeader("relay_replay", "true".getBytes(UTF_8));

    /** Null if a column that the name needs is NULL. The name may be one that Kafka forbids. */
    @Nullable
    String topic(Event event);

    ProducerRecord<byte[], byte[]> record(String topic, Event event);

    /** Whether a record with the same key and no value follows, for compaction. */
    default boolean needsTombstone(Event event) {
        return false;
    }

    default boolean isTruncate(Event event) {
        return false;
    }

    /** The bytes of a record's key, value and headers. */
    static long size(ProducerRecord<byte[], byte[]> record) {
        long size = length(record.key()) + length(record.value());
        for (Header header : record.headers()) {
            size += header.key().length() + length(header.value());
        }
        return size;
    }

    private static long length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }
}
