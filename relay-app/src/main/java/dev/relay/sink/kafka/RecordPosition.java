package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/**
 * Where a record stands in its topic, and in the queue that it came from.
 *
 * @param lsn and {@code seq} are the two numbers of a mirror's {@code id} header. Without one, {@code seq} is -1.
 */
record RecordPosition(int partition, long offset, long timestamp, long lsn, long seq) {
    private static final Pattern ID = Pattern.compile("(-?\\d{1,19})-(\\d{1,18})");

    static RecordPosition of(ConsumerRecord<byte[], byte[]> record) {
        Header header = record.headers().lastHeader("id");
        Matcher id = ID.matcher(header == null || header.value() == null ? "" : new String(header.value(), UTF_8));
        long lsn = 0;
        long seq = -1;
        try {
            if (id.matches()) {
                lsn = Long.parseLong(id.group(1));
                seq = Long.parseLong(id.group(2));
            }
        } catch (NumberFormatException tooLarge) {
            // It is some other producer's id.
        }
        return new RecordPosition(record.partition(), record.offset(), record.timestamp(), lsn, seq);
    }

    boolean hasId() {
        return seq >= 0;
    }

    /** In one queue, the source's position never falls while {@code relay_seq} rises. */
    boolean fitsOneQueueWith(RecordPosition other) {
        return hasId()
                && other.hasId()
                && (lsn == other.lsn || Long.compare(lsn, other.lsn) == Long.compare(seq, other.seq));
    }

    boolean isBefore(RecordPosition other) {
        return partition == other.partition ? offset < other.offset : wasQueuedBefore(other);
    }

    /** Clocks decide only between records that no queue orders, as when staging or the primary has been replaced. */
    boolean wasQueuedBefore(RecordPosition other) {
        return fitsOneQueueWith(other) ? seq < other.seq : timestamp < other.timestamp;
    }
}
