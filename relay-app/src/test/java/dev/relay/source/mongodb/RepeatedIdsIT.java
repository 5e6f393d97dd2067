package dev.relay.source.mongodb;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.relay.cli.Sinks;
import dev.relay.config.MongoSource;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Registry;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;

/**
 * A sharded cluster takes minutes to start where MongoDB is emulated. A view that unites two collections answers a query
 * by id as mongos does for two shards, and the events are handed to the stager as the stream would give them.
 */
class RepeatedIdsIT {
    private final Rig rig = new Rig();
    private final TableName item = new TableName(rig.topic, "item");
    private MongoDatabase database;

    @Test
    void documentsThatShareAnIdAreHeldBackUntilOnlyOneIsLeft() throws IOException {
        try (rig;
                MongoClient client = SharedServers.mongo().client();
                DocumentReader reader = new DocumentReader(client)) {
            database = client.getDatabase(rig.topic);
            database.createCollection("item");
            rig.setUp("""
                    p:
                      source: {type: mongodb, url: "$MONGO", include: [$TOPIC.item]}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            database.getCollection("item").drop();
            database.createView("item", "eu", List.of(BsonDocument.parse("{$unionWith: 'us'}")));
            Database staging = Database.direct("staging", PostgresUrl.parse(rig.staging.url()));
            Scope scope = new Scope(((MongoSource) Sinks.configFile()
                            .read(rig.file, Map.of())
                            .pipeline("p")
                            .source())
                    .collections());
            try (CaptureWriter captureWriter = CaptureWriter.take(
                            staging, new Heartbeat(staging, "test"), new Registry(staging).get("p"))
                    .orElseThrow()) {
                CollectionCatalog catalog = new CollectionCatalog(client, scope);
                TrackedCollections followed = new TrackedCollections(catalog, captureWriter);
                EventStager stager = new EventStager(
                        scope,
                        captureWriter,
                        followed,
                        new CatalogWatch(catalog, followed),
                        reader,
                        new RepeatedIds(true, reader, captureWriter));

                stager.stage(List.of(insert("eu", 1)));
                stager.stage(List.of(insert("us", 1), insert("us", 2)));
                captureWriter.commit(captureWriter.position());
                assertThat(staged()).containsExactly("c {\"_id\":1,\"zone\":\"eu\"}", "c {\"_id\":2,\"zone\":\"us\"}");
                assertThat(rig.problems()).contains("item has documents on different shards with the same _id");
                assertThat(rig.staging.column("select key from relay.repeated_ids"))
                        .containsExactly("{\"_id\":1}");

                stager.stage(List.of(delete("eu", 1), delete("us", 2)));
                captureWriter.commit(captureWriter.position());
                assertThat(staged()).hasSize(4).endsWith("u {\"_id\":1,\"zone\":\"us\"}", "d {\"_id\":2}");
                assertThat(rig.problems()).isEqualTo("[]");
            }
        }
    }

    private StreamEvent insert(String shard, int id) {
        RawBsonDocument document = RawBsonDocument.parse("{_id: %d, zone: '%s'}".formatted(id, shard));
        database.getCollection(shard, RawBsonDocument.class).insertOne(document);
        return event("insert", id, document);
    }

    private StreamEvent delete(String shard, int id) {
        database.getCollection(shard).deleteOne(BsonDocument.parse("{_id: " + id + "}"));
        return event("delete", id, null);
    }

    private StreamEvent event(String type, int id, RawBsonDocument document) {
        long now = database.runCommand(BsonDocument.parse("{hello: 1}"), BsonDocument.class)
                .getTimestamp("operationTime")
                .getValue();
        return new StreamEvent(
                type, item, "", false, new ChangeEvent.Commit(0, now, 0), "{\"_id\":" + id + "}", document, null);
    }

    private List<String> staged() {
        return rig.staging.json("select to_json(q) from relay.queue_p q where key <> '' order by relay_seq").stream()
                .map(row -> row.path("op").asText() + " "
                        + (row.path("after").isNull()
                                ? row.path("key").asText()
                                : Documents.json(new RawBsonDocument(Base64.getMimeDecoder()
                                        .decode(row.path("after").asText())))))
                .toList();
    }
}
