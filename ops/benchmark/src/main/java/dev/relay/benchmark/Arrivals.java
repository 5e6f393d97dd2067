package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.TopicReader;
import java.time.Duration;
import java.time.Instant;
import java.util.BitSet;
import java.util.LongSummaryStatistics;
import java.util.function.ToIntFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Checks that each of the outbox's rows arrives, with its key and value, and notes when by the broker's clock. */
final class Arrivals {
    /** Whether a value is right for the row of this number. */
    interface ValueCheck {
        boolean accepts(int number, byte[] value);
    }

    private final int expected;
    private final ToIntFunction<ConsumerRecord<byte[], byte[]>> numberIfRight;
    private final BitSet seen = new BitSet();
    private final LongSummaryStatistics times = new LongSummaryStatistics();

    /** For outbox events, whose header has the id and whose key is the aggregate. */
    Arrivals(int expected, ValueCheck values) {
        this(
                record -> {
                    int number = Outbox.numberOf(
                            new String(record.headers().lastHeader("id").value(), UTF_8));
                    boolean rightKey = new String(record.key(), UTF_8).equals(Integer.toString(number % Outbox.KEYS));
                    return rightKey && values.accepts(number, record.value()) ? number : -1;
                },
                expected);
    }

    private Arrivals(ToIntFunction<ConsumerRecord<byte[], byte[]>> numberIfRight, int expected) {
        this.expected = expected;
        this.numberIfRight = numberIfRight;
    }

    /** For changes in Debezium's envelope, keyed by the id. One side sends the payload as JSON, the other as a string. */
    static Arrivals ofEnvelopes(int expected) {
        return ofEnvelopes(expected, "{\"id\":\"".length(), 0, "{\"before\":null,\"after\":{\"id\":\"");
    }

    /** After Confluent's five bytes come the branches of {@code before} and {@code after}, and the id's length, doubled. */
    static Arrivals ofAvroEnvelopes(int expected) {
        return ofEnvelopes(expected, 6, 5, "\0\2" + (char) (2 * 36));
    }

    private static Arrivals ofEnvelopes(int expected, int idInKey, int header, String beforeId) {
        return new Arrivals(
                record -> {
                    String id = new String(record.key(), idInKey, 36, UTF_8);
                    String value = new String(record.value(), ISO_8859_1);
                    int number = Outbox.numberOf(id);
                    return value.startsWith(beforeId + id, header)
                                    && value.contains(Long.toString(10_000_000_000L + number)
                                            .substring(1))
                            ? number
                            : -1;
                },
                expected);
    }

    /** For events whose value is the payload, untouched. */
    static Arrivals ofPayloads(Payload payload, int expected) {
        return new Arrivals(
                expected,
                (number, value) -> value.length == payload.bytes(number)
                        && Integer.parseInt(new String(value, "{\"n\": \"".length(), 10, UTF_8)) == number);
    }

    int expected() {
        return expected;
    }

    boolean complete() {
        return times.getCount() == expected;
    }

    /** Returns the row's number, or -1 for a repeat, which neither side promises to avoid. */
    int add(ConsumerRecord<byte[], byte[]> record) {
        int number = numberIfRight.applyAsInt(record);
        if (number < 0 || number >= expected) {
            throw new IllegalStateException("An event is wrong: " + new String(record.value(), UTF_8));
        }
        if (seen.get(number)) {
            return -1;
        }
        seen.set(number);
        times.accept(record.timestamp());
        return number;
    }

    void readAll(Topic topic) {
        try (TopicReader reader = topic.tail()) {
            while (!complete()) {
                try {
                    reader.take(1, Duration.ofMinutes(1)).forEach(this::add);
                } catch (IllegalStateException e) {
                    throw new IllegalStateException(
                            "%,d of %,d events arrived. %s".formatted(times.getCount(), expected, e.getMessage()), e);
                }
            }
        }
    }

    Instant first() {
        return Instant.ofEpochMilli(times.getMin());
    }

    Instant last() {
        return Instant.ofEpochMilli(times.getMax());
    }
}
