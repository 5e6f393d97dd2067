package dev.relay.testing;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads a mirror's topic as compaction would leave it: nothing but each key's last record counts. */
public final class ByKey {
    private ByKey() {}

    /** The {@code after} of each key that does not end in a tombstone. Truncates are not applied. */
    public static List<JsonNode> rows(List<Published> records) {
        Map<String, Published> last = new HashMap<>();
        records.stream().filter(record -> record.key() != null).forEach(record -> last.put(record.key(), record));
        return last.values().stream()
                .filter(record -> record.value() != null)
                .map(record -> record.json().get("after"))
                .toList();
    }
}
