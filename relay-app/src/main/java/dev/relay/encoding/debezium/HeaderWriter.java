package dev.relay.encoding.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValueWriter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/**
 * Writes a key into a header as Kafka Connect's default converter of headers does, whatever the records' encoding is.
 * That is JSON, but for Connect's own logical types and for control characters.
 */
public final class HeaderWriter extends JsonValueWriter {
    private static final String CONNECT_TYPE = "org.apache.kafka.connect.data.";
    private static final long MILLIS_PER_DAY = 86_400_000;

    @Override
    public void writeString(DataType type, byte[] utf8, int from, int to) {
        String text = new String(utf8, from, to - from, UTF_8);
        writeVerbatim('"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
    }

    @Override
    public void writeBytes(DataType type, byte[] value) {
        if (DataType.DECIMAL.equals(type.name())) {
            int scale = Integer.parseInt(requireNonNull(type.parameters().get("scale")));
            writeVerbatim(new BigDecimal(new BigInteger(value), scale).toString());
        } else {
            super.writeBytes(type, value);
        }
    }

    /** The converter chooses a date's pattern by the value, and not by its type. */
    @Override
    public void writeLong(DataType type, long value) {
        if (type.name() == null || !type.name().startsWith(CONNECT_TYPE)) {
            super.writeLong(type, value);
            return;
        }
        long millis = type.name().endsWith("Date") ? value * MILLIS_PER_DAY : value;
        String time = "HH:mm:ss.SSS'Z'";
        String pattern =
                millis < MILLIS_PER_DAY ? time : millis % MILLIS_PER_DAY == 0 ? "yyyy-MM-dd" : "yyyy-MM-dd'T'" + time;
        writeVerbatim(DateTimeFormatter.ofPattern(pattern, Locale.ROOT)
                .format(Instant.ofEpochMilli(millis).atOffset(ZoneOffset.UTC)));
    }
}
