package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.JSON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@code _id} of a mirrored row's key, and back. It is one column's text, or a JSON array of several. */
final class DocumentIds {
    private static final int MAX_BYTES = 512;

    /** Begins the key of an id that no row can have. */
    private static final String STRAY = "{\"_relay_stray\":";

    private final List<String> names;
    private final List<PgType> types;
    private final JsonMembers members;

    DocumentIds(TableSchema table) {
        this.names = table.key();
        this.types = names.stream()
                .map(name -> table.column(name).map(Column::type).orElse(PgType.TEXT))
                .toList();
        this.members = new JsonMembers(names);
    }

    /** Why no document can have this id. The server would refuse the whole request for it. */
    static Optional<String> flaw(String id) {
        if (id.isEmpty()) {
            return Optional.of("the row's _id would be empty, since its key is NULL or an empty text");
        }
        int bytes = id.length() <= MAX_BYTES / 3 ? 0 : id.getBytes(UTF_8).length;
        return bytes > MAX_BYTES
                ? Optional.of("the row's _id would have " + bytes + " bytes, over the server's limit of " + MAX_BYTES)
                : Optional.empty();
    }

    String id(String key) {
        byte[] json = key.getBytes(UTF_8);
        if (key.startsWith(STRAY)) {
            return new JsonValue(json, STRAY.length(), json.length - 1).text();
        }
        @Nullable JsonValue[] parts = members.find(JsonValue.of(json));
        JsonValue first = parts[0];
        if (parts.length > 1) {
            return Stream.of(parts).map(DocumentIds::json).collect(joining(",", "[", "]"));
        }
        // In a column of JSON, the string "1" and the number 1 are different keys.
        return first == null || types.get(0).kind() == PgType.Kind.JSON ? json(first) : first.text();
    }

    static String json(@Nullable JsonValue value) {
        return value == null ? "null" : new String(value.json(), value.from(), value.to() - value.from(), UTF_8);
    }

    /** The key that has this id, spelled as capture spells it. Any other id gets a key that only {@link #id} reads. */
    String key(String id) {
        byte[] text = id.getBytes(UTF_8);
        List<JsonValue> parts = names.size() > 1 && id.startsWith("[") && isJson(text)
                ? JsonValue.of(text).elements()
                : List.of(JsonValue.of(jsonOf(types.get(0), text)));
        JsonBuffer out = new JsonBuffer(64);
        out.append('{');
        for (int index = 0; index < Math.min(names.size(), parts.size()); index++) {
            out.appendLabel(JsonBuffer.label(names.get(index)));
            out.append(json(parts.get(index)));
        }
        out.append('}');
        String key = new String(out.toBytes(), UTF_8);
        return id(key).equals(id) ? key : STRAY + TextNode.valueOf(id) + "}";
    }

    private static byte[] jsonOf(PgType type, byte[] text) {
        boolean isBare = switch (type.kind()) {
            case INTEGER, NUMERIC, FLOAT, BOOLEAN, ARRAY -> text[0] != '"' && isJson(text);
            case JSON -> isJson(text);
            default -> false;
        };
        JsonBuffer out = new JsonBuffer(text.length + 2);
        if (isBare) {
            out.append(text);
        } else {
            out.appendString(new String(text, UTF_8));
        }
        return out.toBytes();
    }

    private static boolean isJson(byte[] text) {
        return PgJson.isJson(text, 0, text.length);
    }
}
