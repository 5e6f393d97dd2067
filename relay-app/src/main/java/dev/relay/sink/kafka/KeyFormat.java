package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.JsonFields;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** Turns one table's keys into those of its records in one topic, and back. */
final class KeyFormat {
    static final KeyFormat PLAIN = new KeyFormat("");

    /** These wrap a record's key that no row's key gives, as text or in base64, so that a repair can still delete it. */
    private static final String VERBATIM = "_relay_record_key";

    private static final String VERBATIM_BYTES = VERBATIM + "_bytes";
    private static final String VERBATIM_START = "{\"" + VERBATIM;

    /** What takes the place of a key's closing brace, or "" to leave it alone. */
    private final String ending;

    /** A label tells the table's keys from those of another in the same topic. It is "" for the table that came first. */
    KeyFormat(String label) {
        this.ending = label.isEmpty() ? "" : ",\"_relay_table\":" + quoted(label) + "}";
    }

    /** The record's key that a row's key wraps. Null for the key of a real row. */
    static byte @Nullable [] unwrap(String rowKey) {
        if (!rowKey.startsWith(VERBATIM_START)) {
            return null;
        }
        byte[] json = rowKey.getBytes(UTF_8);
        String bytes = JsonFields.text(json, VERBATIM_BYTES);
        String text = JsonFields.text(json, VERBATIM);
        return bytes != null ? Base64.getDecoder().decode(bytes) : text == null ? null : text.getBytes(UTF_8);
    }

    static String wrap(byte[] recordKey) {
        return "{\"" + VERBATIM_BYTES + "\":\"" + Base64.getEncoder().encodeToString(recordKey) + "\"}";
    }

    /** Of a key that is a JSON object. */
    byte[] recordKey(byte[] plain) {
        return ending.isEmpty() ? plain : (new String(plain, 0, plain.length - 1, UTF_8) + ending).getBytes(UTF_8);
    }

    String rowKey(byte[] recordKey) {
        String key = new String(recordKey, UTF_8);
        if (ending.isEmpty()) {
            return key;
        }
        return key.endsWith(ending)
                ? key.substring(0, key.length() - ending.length()) + "}"
                : VERBATIM_START + "\":" + quoted(key) + "}";
    }

    private static String quoted(String text) {
        JsonBuffer out = new JsonBuffer(text.length() + 2);
        out.appendString(text);
        return new String(out.toBytes(), UTF_8);
    }
}
