package dev.relay.sink.search;

import dev.relay.encoding.model.JsonValue;
import dev.relay.postgres.JsonBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The fields that cannot have their columns' names. */
record FieldNames(Map<String, String> renamed) {
    private static final String PREFIX = "_relay_column";

    /** The servers' own fields, and names that are no path of non-blank parts. */
    private static final Pattern UNFIT =
            Pattern.compile("(?s)_(id|index|type|source|version|routing|seq_no|primary_term"
                    + "|field_names|ignored|ignored_source|recovery_source|nested_path|doc_count|data_stream_timestamp|tier|tsid"
                    + "|index_mode|ts_routing_hash|inference_fields|feature|size|relay_column.*)(\\..*)?"
                    + "|(.*\\.)?\\p{javaWhitespace}*(\\..*)?");

    /** The server reads a dot as a path, so {@code a.b} cannot stand beside {@code a}. */
    static FieldNames of(Collection<String> names) {
        Set<String> all = new HashSet<>(names);
        Map<String, String> renamed = new HashMap<>();
        for (String name : all) {
            boolean collides = IntStream.range(0, name.length())
                    .anyMatch(at -> name.charAt(at) == '.' && all.contains(name.substring(0, at)));
            if (collides || !isFit(name)) {
                renamed.put(name, PREFIX + name.replace(".", "%2E"));
            }
        }
        return new FieldNames(renamed);
    }

    static boolean isFit(String name) {
        return !UNFIT.matcher(name).matches();
    }

    String of(String column) {
        return renamed.getOrDefault(column, column);
    }

    byte[] document(byte[] row) {
        if (renamed.isEmpty()) {
            return row;
        }
        JsonBuffer out = new JsonBuffer(row.length + 64);
        out.append('{');
        JsonValue.of(row).forEachMember((name, value) -> {
            out.appendLabel(JsonBuffer.label(of(name.text())));
            out.append(row, value.from(), value.to());
        });
        out.append('}');
        return out.toBytes();
    }
}
