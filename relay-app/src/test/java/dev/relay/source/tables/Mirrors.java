package dev.relay.source.tables;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A mirror into a compacted topic for each table, and what a consumer has of it by each key's last record alone. */
final class Mirrors {
    static final String PIPELINE = """
            m:
              source: {type: tables, url: "$PRIMARY"}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: "$TOPIC.{table}"}
            """;

    private Mirrors() {}

    static void setUp(Rig rig, List<String> tables) {
        tables.forEach(table -> rig.kafka.createTopic(rig.topic + "." + table, 1, Map.of("cleanup.policy", "compact")));
        rig.setUp(PIPELINE);
    }

    static List<Published> records(Rig rig, String table) {
        return rig.published(rig.topic + "." + table);
    }

    static void assertEqual(Rig rig, String table) {
        assertHolds(rig, table, "select to_jsonb(t.*) from " + table + " t");
    }

    static void assertHolds(Rig rig, String table, String query) {
        Map<String, String> last = new HashMap<>();
        for (Published record : records(rig, table)) {
            last.compute(record.key(), (key, older) -> record.value());
        }
        assertThat(counted(last.values().stream().map(value -> Json.parse(value).get("after"))))
                .as(table)
                .isEqualTo(counted(rig.primary.json(query).stream()));
    }

    private static Map<JsonNode, Long> counted(Stream<JsonNode> rows) {
        return rows.collect(groupingBy(row -> row, Collectors.counting()));
    }
}
