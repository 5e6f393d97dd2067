package dev.relay.sink.kafka;

import static dev.relay.sink.kafka.ByKey.COMPACTED;
import static dev.relay.sink.kafka.ByKey.source;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Compacted topics, and the tables, pipelines and strangers that share them. */
class SharedTopicsIT {
    private static final String PIPELINE = """
            %s:
              source: {type: tables, url: "$PRIMARY", include: [%s]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: "%s"}]
            """;

    private final Rig rig = new Rig();
    private final ByKey topic = new ByKey(rig, rig.topic);

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void aTruncateTombstonesEveryLiveKeyOfItsOwnAndNoOther() throws Exception {
        rig.kafka.createTopic(rig.topic, 2, COMPACTED);
        rig.primary.execute("""
                create table t (id int primary key, part int not null default 0);
                insert into t select generate_series(1, 25000);
                create table other (name text primary key); insert into other values ('kept')
                """);
        topic.write(List.of(
                topic.record("{\"id\":-1}", topic.envelope("t", "{\"by\":\"Debezium\"}")),
                topic.record(
                        "{\"id\":-2}", topic.envelope("t", "{\"by\":\"a shard\"}"), "id", "1-1", "relay_origin", "x"),
                topic.record("{\"id\":-3}", topic.envelope("t", "{\"by\":\"an old shard\"}"), "id", "1-2")));
        List<JsonNode> strangers = topic.rows();
        rig.setUp(PIPELINE.formatted("m", "t, other", "$TOPIC"));
        rig.start("run");
        rig.awaitBacklog(0);

        try (Admin admin = rig.kafka.admin();
                KafkaProducer<String, String> open = topic.producer(Map.of("transactional.id", rig.topic))) {
            admin.createPartitions(Map.of(rig.topic, NewPartitions.increaseTo(3)))
                    .all()
                    .get();
            // This transaction hides the next rows from a reader, until it ends.
            open.initTransactions();
            open.beginTransaction();
            open.send(topic.record("open", null)).get();
            rig.primary.execute("insert into t select generate_series(30001, 30050)");
            rig.primary.execute("truncate t; insert into t values (1, 1), (2, 2)");
            rig.awaitBacklog(3);
            open.commitTransaction();
        }
        awaitRows(strangers, "t", "other");

        rig.primary.execute("alter table t drop constraint t_pkey, add primary key (id, part)");
        eventually(() -> assertThat(topic.keys()).contains("{\"id\":1,\"part\":1}", "{\"id\":2,\"part\":2}"));
        awaitRows(strangers, "t", "other");
        rig.relay("verify", "m").orThrow();
        assertThat(rig.status().path("dead_letters").asInt(-1)).isZero();
    }

    @Test
    void tablesWithEqualKeysAreKeptApartAndTheFirstKeepsItsOwn() throws IOException {
        ByKey orders = new ByKey(rig, rig.topic + ".orders");
        rig.kafka.createTopic(orders.topic(), 3, COMPACTED);
        String make = "create schema %1$s; create table %1$s.orders (id int primary key, of text);"
                + "insert into %1$s.orders values (1, '%2$s'), (2, '%2$s')";
        rig.primary.execute(make.formatted("b", "first"));
        try (Rig second = new Rig(SharedServers.postgres(18), SharedServers.postgres(18), rig.kafka)) {
            second.primary.execute(make.formatted("a", "another database"));
            String first = PIPELINE.formatted("m", "\"*.*\"", "$TOPIC.{table}");
            rig.setUp(first).drain().orThrow();
            rig.primary.execute(make.formatted("a", "later"));
            rig.setUp(first).drain().orThrow();
            rig.setUp(first
                    + first.replace("m:", "n:").replace("$PRIMARY", second.primary.url())
                    + PIPELINE.formatted("twin", "b.orders", "$TOPIC.{table}"));
            rig.primary.execute("delete from a.orders where id = 2");
            rig.drain().orThrow();

            List<JsonNode> all = source(rig, "a.orders", "b.orders", "b.orders");
            all.addAll(source(second, "a.orders"));
            assertThat(orders.rows()).containsExactlyInAnyOrderElementsOf(all);
            assertThat(orders.keys())
                    .containsExactlyInAnyOrder(
                            "{\"id\":1}",
                            "{\"id\":2}",
                            "{\"id\":1,\"_relay_table\":\"a.orders\"}",
                            "{\"id\":1,\"_relay_table\":\"b.orders\"}",
                            "{\"id\":2,\"_relay_table\":\"b.orders\"}",
                            "{\"id\":1,\"_relay_table\":\"n/a.orders\"}",
                            "{\"id\":2,\"_relay_table\":\"n/a.orders\"}");
            rig.relay("verify", "m").orThrow();
            rig.relay("verify", "n").orThrow();
        }
    }

    @Test
    void anUpgradeMendsMixedKeysAndTheTruncatesInDeadLetters() {
        rig.kafka.createTopic(rig.topic, 3, COMPACTED);
        rig.primary.execute("""
                create table a (id int primary key, of text); insert into a values (1, 'a');
                create table b (id int primary key, of text); insert into b values (1, 'b'), (2, 'b');
                create table c (n int primary key); insert into c values (2)
                """);
        setUpAsIfUpgraded("a, b, c");
        topic.write(List.of(
                topic.record("{\"id\":1}", topic.envelope("a", "{\"id\":1,\"of\":\"a\"}"), "id", "1-1"),
                topic.record("{\"id\":1}", topic.envelope("b", "{\"id\":1,\"of\":\"b\"}"), "id", "1-2"),
                topic.record("{\"id\":2}", topic.envelope("b", "{\"id\":2,\"of\":\"b\"}"), "id", "1-3"),
                topic.record("{\"n\":1}", topic.envelope("c", "{\"n\":1}"), "id", "1-4"),
                topic.record("{\"n\":2}", topic.envelope("c", "{\"n\":2}"), "id", "2-6")));
        rig.staging.execute("""
                insert into relay.dead_letters (pipeline, sink, key, seq, replay, error, event)
                select 'm', 'kafka', 'public.c ', 0, false,
                       'Kafka refuses the record: for %s, it says: Compacted topic cannot accept message without key in topic partition x',
                       jsonb_build_object('op', 't', 'schema_name', 'public', 'table_name', 'c', 'key', '', 'layout', max(id),
                                          'xid', 1, 'lsn', 2, 'committed_ms', 1)
                from relay.layouts where layout -> 'table' ->> 'name' = 'c'
                """.formatted(rig.topic));

        rig.relay("setup").orThrow();
        rig.start("run");

        awaitRows(List.of(), "a", "b", "c");
        eventually(() -> rig.relay("status").orThrow());
        rig.relay("verify", "m").orThrow();
    }

    @Test
    void unmarkedRecordsThatTwoShardsWroteAreLeftAlone() {
        rig.kafka.createTopic(rig.topic, 3, COMPACTED);
        rig.primary.execute("create table t (id int primary key)");
        setUpAsIfUpgraded("t");
        topic.write(List.of(
                topic.record("{\"id\":1}", topic.envelope("t", "{\"id\":1}"), "id", "100-1"),
                topic.record("{\"id\":2}", topic.envelope("t", "{\"id\":2}"), "id", "700-1")));
        rig.primary.execute("insert into t values (3); truncate t");

        String log = rig.drain().orThrow().stderr();

        assertThat(topic.live()).map(Published::key).map(Json::parse).isEqualTo(topic.rows());
        assertThat(topic.keys()).containsExactly("{\"id\":1}", "{\"id\":2}");
        assertThat(log).contains("left 2 keys in " + rig.topic);
    }

    /** Leaves staging as the migration does after format 1 has delivered the first copy. */
    private void setUpAsIfUpgraded(String tables) {
        rig.setUp(PIPELINE.formatted("m", tables, "$TOPIC"));
        rig.staging.execute("""
                delete from relay.queue_m;
                insert into relay.unmarked_tables select pipeline, schema_name, table_name from relay.mirrored
                """);
    }

    private void awaitRows(List<JsonNode> strangers, String... tables) {
        List<JsonNode> expected = new ArrayList<>(strangers);
        expected.addAll(source(rig, tables));
        eventually(() -> {
            List<JsonNode> rows = topic.rows();
            assertThat(rows.size()).isEqualTo(expected.size());
            assertThat(rows).containsExactlyInAnyOrderElementsOf(expected);
        });
    }
}
