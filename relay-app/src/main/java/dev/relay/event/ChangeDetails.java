package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What few changes have, as the JSON in the queue's column {@code details}.
 *
 * @param key and {@code row} are the {@link ChangeEvent.Counterpart}
 * @param before and {@code after} are the {@link Row#exactTexts} of the old and the new row
 */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
record ChangeDetails(
        @Nullable String key,
        @Nullable String row,
        @Nullable Map<String, String> before,
        @Nullable Map<String, String> after) {
    private static final ChangeDetails NONE = new ChangeDetails(null, null, null, null);
    private static final ObjectMapper JSON = new ObjectMapper(PgJson.FACTORY.copy());

    /** Null if the change has none. */
    static byte @Nullable [] of(ChangeEvent change) {
        ChangeEvent.Counterpart other = change.counterpart();
        Row former = other == null ? null : other.row();
        Map<String, String> before = texts(former == null ? change.before() : former);
        Map<String, String> after = texts(change.after());
        if (other == null && before.isEmpty() && after.isEmpty()) {
            return null;
        }
        try {
            return JSON.writeValueAsBytes(new ChangeDetails(
                    other == null ? null : other.key(),
                    former == null ? null : new String(former.json(), UTF_8),
                    before,
                    after));
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    private static Map<String, String> texts(@Nullable Row row) {
        return row == null ? Map.of() : row.exactTexts();
    }

    static ChangeDetails parse(byte @Nullable [] staged) {
        try {
            return staged == null ? NONE : JSON.readValue(staged, ChangeDetails.class);
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    ChangeEvent.@Nullable Counterpart counterpart(TableSchema schema) {
        return key == null
                ? null
                : new ChangeEvent.Counterpart(key, row == null ? null : row(schema, row.getBytes(UTF_8), before));
    }

    /** A text counts only while it agrees with the JSON, which a person may have mended in a dead letter. */
    static Row row(TableSchema schema, byte[] json, @Nullable Map<String, String> texts) {
        if (texts == null) {
            return new JsonRow(schema, json);
        }
        Map<String, byte[]> values = RowJson.split(json);
        Map<String, String> agreeing = new HashMap<>();
        texts.forEach((name, text) -> schema.column(name).ifPresent(column -> {
            byte[] utf8 = text.strip().getBytes(UTF_8);
            JsonBuffer written = new JsonBuffer(utf8.length);
            PgJson.writeTrusted(column.type(), utf8, 0, utf8.length, written);
            byte[] staged = values.getOrDefault(name, new byte[0]);
            if (Arrays.equals(
                    written.toBytes(), new String(staged, UTF_8).strip().getBytes(UTF_8))) {
                agreeing.put(name, text);
            }
        }));
        return new JsonRow(schema, json, agreeing);
    }
}
