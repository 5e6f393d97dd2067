package dev.relay.encoding.model;

import dev.relay.postgres.JsonBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds some members of a JSON object, such as the columns of a row or of a key, in one pass. */
public final class JsonMembers {
    private final byte[][] labels;
    private final Map<String, Integer> indexes = new HashMap<>();

    public JsonMembers(List<String> names) {
        this.labels = names.stream().map(JsonBuffer::label).toArray(byte[][]::new);
        for (int index = 0; index < names.size(); index++) {
            indexes.putIfAbsent(names.get(index), index);
        }
    }

    /** The value of each name, or null where the object lacks it. */
    public @Nullable JsonValue[] find(JsonValue object) {
        @Nullable JsonValue[] values = new JsonValue[labels.length];
        byte[] json = object.json();
        int expected = 0;
        for (int at = JsonValue.skipGap(json, object.from() + 1); at < object.to() - 1; ) {
            int index = expected;
            int nameEnd;
            // Members nearly always come in order, and then no name is decoded.
            if (expected < labels.length && startsWith(json, at, labels[expected])) {
                nameEnd = at + labels[expected].length;
            } else {
                nameEnd = JsonValue.end(json, at);
                index = indexes.getOrDefault(new JsonValue(json, at, nameEnd).text(), -1);
            }
            int start = JsonValue.skipGap(json, nameEnd);
            int end = JsonValue.end(json, start);
            if (index >= 0) {
                values[index] = new JsonValue(json, start, end);
                expected = index + 1;
            }
            at = JsonValue.skipGap(json, end);
        }
        return values;
    }

    private static boolean startsWith(byte[] json, int at, byte[] label) {
        return Arrays.equals(json, at, Math.min(json.length, at + label.length), label, 0, label.length);
    }
}
