package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.JsonFields;

/** Turns one table's keys into those of its records in one topic, and back. */
final class KeyFormat {
    static final KeyFormat PLAIN = new KeyFormat("");

    /** Wraps a record's key that no row's key gives, so that a repair can still delete it. */
    private static final String VERBATIM = "_relay_record_key";

    private static final String VERBATIM_START = "{\"" + VERBATIM + "\":";

    /** What takes the place of a key's closing brace, or "" to leave it alone. */
    private final String ending;

    /** A label tells the table's keys from those of another in the same topic. It is "" for the table that came first. */
    KeyFormat(String label) {
        this.ending = label.isEmpty() ? "" : ",\"_relay_table\":" + quoted(label) + "}";
    }

    byte[] recordKey(byte[] plain) {
        if (ending.isEmpty()) {
            return plain;
        }
        String rowKey = new String(plain, UTF_8);
        String key = rowKey.startsWith(VERBATIM_START)
                ? requireNonNull(JsonFields.text(plain, VERBATIM))
                : rowKey.substring(0, rowKey.length() - 1) + ending;
        return key.getBytes(UTF_8);
    }

    String rowKey(byte[] recordKey) {
        String key = new String(recordKey, UTF_8);
        if (ending.isEmpty()) {
            return key;
        }
        return key.endsWith(ending)
                ? key.substring(0, key.length() - ending.length()) + "}"
                : VERBATIM_START + quoted(key) + "}";
    }

    private static String quoted(String text) {
        JsonBuffer out = new JsonBuffer(text.length() + 2);
        out.appendString(text);
        return new String(out.toBytes(), UTF_8);
    }
}
