package dev.relay.source.mongodb;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import org.bson.Document;
import org.junit.jupiter.api.Test;

class RewindIT {
    @Test
    void anOplogThatLacksTheLastCapturedEventIsAGapThoughTheTokenResumes() throws IOException {
        try (Rig rig = new Rig();
                MongoClient client = SharedServers.mongo().client()) {
            MongoDatabase database = client.getDatabase(rig.topic);
            database.createCollection("item");
            rig.setUp("""
                    p:
                      source: {type: mongodb, url: "$MONGO", include: [$TOPIC.item]}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            database.getCollection("item").insertOne(new Document());
            database.getCollection("other").insertOne(new Document());
            rig.drain().orThrow();
            assertThat(rig.problems()).isEqualTo("[]");

            // To Relay, a server restored to just before an event looks as if that event had never been.
            rig.staging.execute("""
                    update relay.streams
                    set position = jsonb_set(position::jsonb, '{lastEvent}', to_jsonb((position::jsonb ->> 'lastEvent')::int8 + 1))
                    """);
            database.getCollection("other").insertOne(new Document());

            assertThat(rig.problems()).contains("lacks the last change that was captured", "relay recover p");
        }
    }
}
