package dev.relay.encoding;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.TableName;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A record's value, read back. {@link EnvelopeEncoder} writes it.
 *
 * @param database null for a MongoDB collection, whose name includes it
 * @param after null unless the change leaves a row
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Envelope(@Nullable String database, TableName table, byte @Nullable [] after, boolean truncate) {
    /** Null for a tombstone, and for whatever else others have written to the topic. */
    public static @Nullable Envelope parse(byte @Nullable [] value) {
        if (value == null) {
            return null;
        }
        Map<String, String> source = new HashMap<>();
        byte[] after = null;
        boolean truncate = false;
        try (JsonParser parser = PgJson.FACTORY.createParser(value)) {
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                boolean isObject = parser.nextToken() == JsonToken.START_OBJECT;
                if (isObject && name.equals("source")) {
                    readTexts(parser, source);
                } else if (isObject && name.equals("after")) {
                    int start = (int) parser.currentTokenLocation().getByteOffset();
                    parser.skipChildren();
                    // A value in UTF-16 has no byte offsets, and is not Relay's.
                    after = start < 0
                            ? null
                            : Arrays.copyOfRange(
                                    value, start, (int) parser.currentLocation().getByteOffset());
                } else {
                    truncate |= name.equals("op") && "t".equals(parser.getText());
                    parser.skipChildren();
                }
            }
        } catch (IOException notJson) {
            return null;
        }
        String schema = source.get("schema");
        String table = source.get("table");
        return schema == null || table == null
                ? null
                : new Envelope(
                        source.containsKey("collection") ? null : source.getOrDefault("db", ""),
                        new TableName(schema, table),
                        after,
                        truncate);
    }

    private static void readTexts(JsonParser parser, Map<String, String> members) throws IOException {
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            if (parser.nextToken() == JsonToken.VALUE_STRING) {
                members.put(name, parser.getText());
            }
            parser.skipChildren();
        }
    }
}
