package dev.relay.source.tree;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.TopicReader;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Follows a topic of documents, and holds each key's last record. */
final class DocumentTopic implements AutoCloseable {
    private final Rig rig;
    private final TopicReader reader;
    private final Map<JsonNode, JsonNode> documents = new HashMap<>();
    private final List<Published> unseen = new ArrayList<>();

    DocumentTopic(Rig rig) {
        this.rig = rig;
        this.reader = rig.kafka.tail(rig.topic);
    }

    /**
     * Waits until all that is committed has been delivered, and the topic equals a query of pairs of a key and a document.
     * Returns the records that have come since the last call.
     */
    List<Published> awaitEqual(String oracle) {
        return awaitEqual(rig.primary, oracle);
    }

    List<Published> awaitEqual(Db primary, String oracle) {
        String lsn = primary.value("select pg_current_wal_lsn()");
        Map<JsonNode, JsonNode> expected =
                primary
                        .json("select jsonb_build_array(key, document) from (" + oracle + ") pairs (key, document)")
                        .stream()
                        .collect(toMap(pair -> pair.get(0), pair -> pair.get(1)));
        eventually(() -> {
            assertThat(primary.number("select count(*) from pg_replication_slots where database = current_database()"
                            + " and not temporary and confirmed_flush_lsn >= '" + lsn + "'"))
                    .as("captured")
                    .isOne();
            assertThat(rig.staging.number("""
                    select (select sum(events) from relay.backlog) + (select count(*) from relay.copies where not finished)
                           + (select count(*) from relay.sweeps)
                    """)).as("waiting").isZero();
            reader.readToEnd().stream().map(Published::new).forEach(this::take);
            assertThat(differences(expected)).isEmpty();
        });
        List<Published> records = List.copyOf(unseen);
        unseen.clear();
        return records;
    }

    private List<String> differences(Map<JsonNode, JsonNode> expected) {
        return Stream.concat(expected.keySet().stream(), documents.keySet().stream())
                .distinct()
                .filter(key -> !expected.containsKey(key) || !expected.get(key).equals(documents.get(key)))
                .limit(3)
                .map(key -> "\nSQL:   " + expected.get(key) + "\ntopic: " + documents.get(key))
                .toList();
    }

    /** What has come, without waiting for the rest. */
    List<Published> poll() {
        List<Published> records = reader.poll().stream().map(Published::new).toList();
        records.forEach(this::take);
        return records;
    }

    private void take(Published record) {
        unseen.add(record);
        if (record.key() != null) {
            documents.compute(Json.parse(record.key()), (key, older) -> record.value() == null ? null : record.json());
        }
    }

    @Override
    public void close() {
        reader.close();
    }
}
