package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.Unchecked;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/** Lists all that a consumer can see in a topic of changes, so that two topics' differences can be named one by one. */
final class TopicFacts {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** These tell of clocks and positions, in which two readers of the WAL differ. */
    private static final Pattern OF_THE_READER =
            Pattern.compile(".*/(ts_[mun]s|source/(sequence|lsn|txId))|.*__debezium.context.runId");

    private final Map<String, String> facts = new TreeMap<>();

    /** A record is known by its row's number, its op and its place among those of that row. */
    static Map<String, String> of(List<ConsumerRecord<byte[], byte[]>> records) {
        TopicFacts topic = new TopicFacts();
        Map<String, Integer> counts = new HashMap<>();
        for (ConsumerRecord<byte[], byte[]> record : records) {
            JsonNode value = parse(record.value());
            JsonNode payload = value.has("payload") ? value.get("payload") : value;
            String name = (payload.hasNonNull("after") ? "row " + payload.at("/after/n") + " " : "")
                    + payload.path("op").asText("tombstone");
            name += " #" + counts.merge(name, 1, Integer::sum);
            // Removals are told apart by their keys, since partitions have no order among them.
            topic.add(
                    payload.hasNonNull("after") ? name : payload.path("op").asText("tombstone") + " " + hash(record),
                    record,
                    value);
            topic.facts.put("count of " + name.replaceFirst(" #.*", ""), name);
        }
        return topic.facts;
    }

    private static String hash(ConsumerRecord<byte[], byte[]> record) {
        JsonNode key = parse(record.key());
        return Integer.toHexString(
                (key.has("payload") ? key.get("payload") : key).toString().hashCode());
    }

    private void add(String name, ConsumerRecord<byte[], byte[]> record, JsonNode value) {
        if (record.key() != null) {
            put(name + "/key", new String(record.key(), UTF_8));
            put(name + "/partition", "" + record.partition());
        }
        for (Header header : record.headers()) {
            if (header.key().startsWith("__debezium")) {
                put(name + "/" + header.key(), new String(header.value(), UTF_8));
            }
        }
        if (value.has("schema")) {
            addSchema(name + "/schema", value.get("schema"));
        }
        addValue(name, value.has("payload") ? value.get("payload") : value);
    }

    private void addSchema(String path, JsonNode schema) {
        schema.forEachEntry((member, value) -> {
            if (member.equals("fields")) {
                put(
                        path + "/order",
                        value.valueStream()
                                .map(field -> field.get("field").asText())
                                .toList()
                                .toString());
                value.forEach(field -> addSchema(path + "/" + field.get("field").asText(), field));
            } else {
                put(path + "/" + member, value.toString());
            }
        });
    }

    private void addValue(String path, JsonNode value) {
        if (value.isObject() && !value.isEmpty()) {
            value.forEachEntry((member, inner) -> addValue(path + "/" + member, inner));
        } else if (path.endsWith("/source/snapshot")) {
            // Debezium also marks the first and the last row of a snapshot. Its null stands for the default, "false".
            put(path, "" + !value.asText("false").equals("false"));
        } else {
            put(path, value.toString());
        }
    }

    private void put(String path, String value) {
        facts.put(path, OF_THE_READER.matcher(path).matches() ? "present" : value);
    }

    private static JsonNode parse(byte[] json) {
        return json == null ? JSON.nullNode() : Unchecked.get(() -> JSON.readTree(json));
    }
}
