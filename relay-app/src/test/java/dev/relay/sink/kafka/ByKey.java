package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** A topic as compaction leaves it, and ways to write to it behind Relay's back. It shares no code with the product. */
record ByKey(Rig rig, String topic) {
    static final Map<String, String> COMPACTED = Map.of("cleanup.policy", "compact");

    /** The last record of each key in each partition, unless that is a tombstone. */
    List<Published> live() {
        Map<String, Published> last = new TreeMap<>();
        rig.published(topic)
                .forEach(record -> last.put(record.key() + record.raw().partition(), record));
        return last.values().stream().filter(record -> record.value() != null).toList();
    }

    List<String> keys() {
        return live().stream().map(Published::key).toList();
    }

    List<JsonNode> rows() {
        return live().stream().map(record -> record.json().get("after")).toList();
    }

    /** The rows that are left by the manual's rule: a truncate removes those with a lower number in their id. */
    List<JsonNode> rowsAfterTruncates() {
        long truncate = rig.published(topic).stream()
                .filter(record -> record.key() == null)
                .mapToLong(ByKey::sequence)
                .max()
                .orElse(0);
        return live().stream()
                .filter(record -> sequence(record) > truncate)
                .map(record -> record.json().get("after"))
                .toList();
    }

    private static long sequence(Published record) {
        return Long.parseLong(record.id().substring(record.id().indexOf('-') + 1));
    }

    /** The rows of some tables, as PostgreSQL itself writes them. */
    static List<JsonNode> source(Rig rig, String... tables) {
        List<JsonNode> rows = new ArrayList<>();
        for (String table : tables) {
            rows.addAll(rig.primary.json("select to_jsonb(r.*) from " + table + " r"));
        }
        return rows;
    }

    KafkaProducer<String, String> producer(Map<String, Object> settings) {
        Map<String, Object> all = new TreeMap<>(settings);
        all.put("bootstrap.servers", rig.kafka.brokers());
        return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
    }

    /** The headers are names and values in turn. */
    ProducerRecord<String, String> record(String key, String value, String... headers) {
        ProducerRecord<String, String> record = new ProducerRecord<>(topic, key, value);
        for (int index = 0; index < headers.length; index += 2) {
            record.headers().add(headers[index], headers[index + 1].getBytes(UTF_8));
        }
        return record;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The tests read the records back.
    void write(List<ProducerRecord<String, String>> records) {
        try (KafkaProducer<String, String> producer = producer(Map.of())) {
            records.forEach(record -> producer.send(record));
        }
    }

    /** A row of a table in the schema public, in the envelope that Debezium and every release of Relay write. */
    String envelope(String table, String row) {
        return """
                {"before":null,"after":%s,"source":{"db":"%s","schema":"public","table":"%s","lsn":1},"op":"c"}\
                """.formatted(row, rig.primary.name(), table);
    }
}
