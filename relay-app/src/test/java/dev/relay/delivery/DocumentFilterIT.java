package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import dev.relay.testing.ByKey;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;

/** A sink's {@code where} on the bytes of a {@code mongodb} source's documents. */
class DocumentFilterIT {
    @Test
    void aDocumentThatIsDeletedOrStopsMatchingLeavesTheTopic() throws Exception {
        try (Rig rig = new Rig();
                MongoClient client = SharedServers.mongo().client()) {
            MongoCollection<Document> people = client.getDatabase(rig.topic).getCollection("people");
            people.insertMany(Stream.of(1, 2, 3)
                    .map(id -> new Document("_id", id).append("country", "Germany"))
                    .toList());
            rig.setUp("""
                    p:
                      source: {type: mongodb, url: "$MONGO", include: ["$TOPIC.*"]}
                      sinks:
                        - type: kafka
                          brokers: "$BROKERS"
                          topic: $TOPIC
                          where: position('Germany' in decode(after, 'base64')) > 0
                    """);
            people.deleteOne(new Document("_id", 1));
            people.replaceOne(new Document("_id", 2), new Document("country", "Spain"));

            rig.drain().orThrow();

            assertThat(ByKey.rows(rig.published())).containsExactly(Json.parse("{\"_id\":3,\"country\":\"Germany\"}"));
        }
    }
}
