package dev.relay.sink.kafka;

import static dev.relay.sink.kafka.ByKey.source;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.bson.Document;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** {@code relay verify} on Kafka. */
class KafkaVerifyIT {
    private final Rig rig = new Rig();
    private final ByKey topic = new ByKey(rig, rig.topic);

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void itListsAndRepairsExactlyTheRowsThatAReaderByKeyHasWrong() throws Exception {
        rig.kafka.createTopic(rig.topic, 5, Map.of());
        rig.primary.execute("""
                create table t (id int primary key, v text, j json, twice int generated always as (id * 2) stored);
                insert into t select n, 'old', '{"b": 1,  "a": [1.50]}' from generate_series(1, 3000) n
                """);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", include: [t]}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                """);
        // These changes share one LSN with the truncate.
        rig.primary.execute("""
                insert into t values (5000), (5001), (5002); truncate t;
                insert into t select n, 'new', '{"b": 1,  "a": [1.50]}' from generate_series(1, 20) n
                """);
        rig.drain().orThrow();
        assertThat(topic.rowsAfterTruncates()).hasSize(20);
        rig.relay("verify", "m").orThrow();

        rig.primary.execute(
                "delete from t where id = 1; update t set v = 'lost' where id = 2; insert into t values (30)");
        rig.relay("backfill", "m", "--where", "false").orThrow();
        rig.staging.execute("delete from relay.queue_m");
        topic.write(List.of(topic.record("{\"id\":3}", null), topic.record("{\"id\":4}", "not JSON")));
        try (KafkaProducer<String, String> aborting = topic.producer(Map.of("transactional.id", rig.topic))) {
            aborting.initTransactions();
            aborting.beginTransaction();
            aborting.send(topic.record("{\"id\":5}", null)).get();
            aborting.abortTransaction();
        }
        Result verified = rig.relay("verify", "m", "--repair");

        assertThat(verified.exitCode()).isOne();
        assertThat(verified.stdout().lines().filter(line -> line.startsWith("kafka:")))
                .containsExactlyInAnyOrder(
                        "kafka: public.t {\"id\":1} is not in the source",
                        "kafka: public.t {\"id\":2} is missing or different",
                        "kafka: public.t {\"id\":3} is missing or different",
                        "kafka: public.t {\"id\":4} is missing or different",
                        "kafka: public.t {\"id\":30} is missing or different");
        rig.start("run");
        rig.awaitWorkers(1);
        rig.relay("verify", "m").orThrow();
        assertThat(topic.rowsAfterTruncates())
                .hasSameElementsAs(source(rig, "t"))
                .hasSize(20);
    }

    @Test
    void aTopicThatIsMadeAgainGetsTheRowsThatMeetTheSinksWhere() throws Exception {
        rig.kafka.createTopic(rig.topic, 1, ByKey.COMPACTED);
        rig.primary.execute("create table t (id int primary key, c text); insert into t values (1, 'DE'), (2, 'US')");
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", include: [t]}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, where: "after::jsonb->>'c' = 'DE'"}
                    - {type: kafka, name: inserts, brokers: "$BROKERS", topic: $TOPIC.new, where: "op = 'c'"}
                """);
        rig.primary.execute("insert into t values (3, 'DE')");
        rig.drain().orThrow();
        rig.relay("verify", "m").orThrow();
        rig.primary.execute("update t set c = 'FR' where id = 3");
        assertThat(rig.relay("verify", "m", "--sink", "kafka").stdout())
                .contains("{\"id\":3} is not in the source, or does not meet the sink's where", "1 row differs");

        try (Admin admin = rig.kafka.admin()) {
            admin.deleteTopics(List.of(rig.topic)).all().get();
        }
        rig.kafka.createTopic(rig.topic, 1, ByKey.COMPACTED);
        assertThat(rig.relay("verify", "m").stdout()).contains("{\"id\":1} is missing", "1 row differs");
        rig.start("run");

        Rig.eventually(() -> assertThat(topic.rows()).containsExactly(Json.parse("{\"id\":1,\"c\":\"DE\"}")));
    }

    @Test
    void aRowThatAnEnrichmentDeletesIsNotMissing() {
        rig.primary.execute("""
                create table t (id int primary key, ref int, v text); insert into t values (1, 1), (2, 0), (3, 1)
                """);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", include: [t]}
                  enrich: {x: {query: "select 1 as one", match: {ref: one}, missing: delete}}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                """);
        rig.drain().orThrow();
        rig.primary.execute("update t set v = 'undelivered' where id = 3");

        assertThat(rig.relay("verify", "m").stdout()).contains("{\"id\":3} is missing or different", "1 row differs");
    }

    @Test
    void collectionsThatShareATopicKeepTheirOwnDocuments() {
        rig.kafka.createTopic(rig.topic, 3, ByKey.COMPACTED);
        try (MongoClient client = SharedServers.mongo().client()) {
            MongoDatabase database = client.getDatabase(rig.topic);
            for (String name : List.of("a", "b", "c")) {
                database.getCollection(name).insertOne(new Document("_id", 1).append("of", name));
            }
            rig.setUp("""
                    m:
                      source: {type: mongodb, url: "$MONGO", include: ["$TOPIC.*"]}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: "{db}"}]
                    """);
            database.getCollection("c").drop();
            rig.drain().orThrow();
            rig.relay("verify", "m").orThrow();
            assertThat(topic.rows())
                    .containsExactlyInAnyOrder(
                            Json.parse("{\"_id\":1,\"of\":\"a\"}"), Json.parse("{\"_id\":1,\"of\":\"b\"}"));

            database.getCollection("a").updateOne(new Document(), Document.parse("{$set: {more: null}}"));
            database.getCollection("b").deleteOne(new Document());

            assertThat(rig.relay("verify", "m").stdout())
                    .contains(".a {\"_id\":1} is missing or different", ".b {\"_id\":1} is not in the source");
            database.drop();
        }
    }
}
