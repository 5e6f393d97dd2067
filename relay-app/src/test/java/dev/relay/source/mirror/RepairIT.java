package dev.relay.source.mirror;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.relay.failure.Waits;
import dev.relay.testing.ByKey;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import dev.relay.testing.Warehouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** After a gap, {@code relay recover} and {@code relay run} correct a mirror's sinks in place. */
class RepairIT {
    private static final String OWN_SLOT = " from pg_replication_slots where database = current_database()";

    private final Rig rig = new Rig();
    private final MongoClient client = SharedServers.mongo().client();
    private final MongoDatabase mongo = client.getDatabase(rig.topic);

    @AfterEach
    void close() throws IOException {
        rig.close();
        mongo.drop();
        client.close();
    }

    @Test
    void aLostSlotSendsOnlyWhatDiffersAndEmptiesOnlyAScript(@TempDir Path directory) throws IOException {
        rig.primary.execute("""
                create table item (id int primary key, n int); insert into item select generate_series(1, 300), 0;
                create table bag (n int); alter table bag replica identity full; insert into bag values (1), (1), (1), (2), (3);
                create table dropped (id int primary key); create table emptied (like dropped including all);
                create table unfit (like dropped including all);
                insert into dropped values (1), (2); insert into emptied values (1), (2); insert into unfit values (1);
                create table altered (id int primary key, old int); insert into altered values (1, 1);
                create table rekeyed (a int, b int, primary key (a, b)); insert into rekeyed values (1, 2), (3, 4);
                create table enriched (id int primary key, shop int); insert into enriched values (1, 7), (2, 7);
                create schema other; create table other.shops as select 7 id, 'old' name
                """);
        Path script = directory.resolve("mirror.js");
        rig.setUp("""
                        m:
                          source: {type: tables, url: "$PRIMARY", include: ["public.*"]}
                          enrich:
                            seller: {query: "select id, name from other.shops", match: {shop: id}}
                          sinks:
                            - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                            - {type: mongodb, url: "$MONGO", database: $TOPIC}
                            - type: mongodb
                              name: zeros
                              url: "$MONGO"
                              database: $TOPIC
                              collection: "zeros_{table}"
                              where: table_name = 'item' and after::jsonb ->> 'n' = '0'
                            - {type: file, format: mongo, database: shop, path: "%s"}
                        """.formatted(script)).drain().orThrow();
        int sentBefore = rig.published().size();

        // A row that only a lost primary had waits in the queue, and another is a dead letter.
        rig.primary.execute("insert into item values (1000, 0); update item set n = 9 where id = 9");
        rig.relay("backfill", "m", "--table", "item", "--where", "false").orThrow();
        rig.staging.execute("""
                update relay.queue_m set xid = xid + 1000000;
                with parked as (update relay.queue_m q set relay_done = '{kafka}' where key = '{"id":9}' returning q.*)
                insert into relay.dead_letters
                select 'm', 'kafka', 'public.item ' || key, to_jsonb(parked), 'refused', now(), relay_seq, false from parked
                """);
        dropSlot();
        rig.primary.execute("""
                delete from item where id in (1, 1000); update item set n = 1 where id = 2; insert into item values (301, 0);
                update item set n = 0 where id = 9;
                delete from bag where ctid = (select min(ctid) from bag where n = 1) or n = 3; insert into bag values (2);
                drop table dropped; truncate emptied; alter table unfit drop constraint unfit_pkey;
                alter table altered drop column old, add column fresh int default 5;
                alter table rekeyed drop constraint rekeyed_pkey, add primary key (b);
                delete from enriched where id = 2; update other.shops set name = 'new';
                create table born (id int primary key); insert into born values (1)
                """);

        assertThat(rig.relay("recover", "m").orThrow().stdout())
                .contains("starts afresh", "compare the sink kafka", "empty the sink file");
        assertThat(rig.problems()).contains("sink kafka", "sink file", "Keep relay run going");
        assertThat(fewest(
                        () -> mongo.getCollection("item").countDocuments(),
                        () -> rig.drain().orThrow()))
                .isGreaterThanOrEqualTo(300);

        List<Published> records = rig.published();
        for (String table : List.of("item", "bag", "emptied", "altered", "rekeyed", "born")) {
            assertSinksHold(records, table, "select to_jsonb(t.*) from " + table + " t");
        }
        assertSinksHold(records, "dropped", "select '{}' where false");
        assertSinksHold(records, "unfit", "select '{\"id\": 1}'");
        assertSinksHold(records, "enriched", "select '{\"id\":1,\"shop\":7,\"seller\":{\"id\":7,\"name\":\"new\"}}'");
        assertThat(documents("zeros_item"))
                .containsExactlyInAnyOrderElementsOf(rig.primary.json("select to_jsonb(item) from item where n = 0"));
        assertThat(records).allSatisfy(record -> assertThat(record.key()).isNotNull());
        assertThat(records.stream()
                        .filter(record -> record.value() != null && isOf(record, "item"))
                        .filter(record -> Long.parseLong(record.id().split("-", -1)[1]) > sentBefore)
                        .map(record ->
                                record.json().get("op").asText() + record.key().replaceAll("\\D", "")))
                .containsExactlyInAnyOrder("c1000", "d1000", "d1", "r2", "r9", "r301");
        assertThat(Files.readString(script)).contains("deleteMany");
        assertThat(rig.status().path("problems")).singleElement().asString().contains("public.unfit is left out");
    }

    @Test
    @Tag("long")
    void aStagingThatWentBackInTimeIsMadeUpForBesideLiveWrites() {
        String pipeline = """
                m:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                    - {type: mongodb, url: "$MONGO", database: $TOPIC}
                """;
        rig.primary.execute("""
                create table item (id int primary key, n int); insert into item select generate_series(1, 300), 0;
                create table bag (n int); alter table bag replica identity full;
                insert into bag select n % 10 from generate_series(1, 100) n
                """);
        rig.setUp(pipeline).drain().orThrow();
        Db backup = new Db(rig.staging.server(), rig.staging.name() + "_backup");
        rig.primary.execute("create database " + backup.name() + " template " + rig.staging.name());
        // Like a dump's, its queue is another table.
        backup.execute("drop table relay.queue_m");
        rig.primary.execute("""
                create table late (id int primary key); insert into late values (1), (2);
                create table arrays (id int[] primary key); insert into arrays values ('{1,2}');
                insert into bag select n % 10 from generate_series(1, 50) n; update item set n = 1 where id <= 100
                """);
        rig.drain().orThrow();
        rig.primary.execute("delete from late where id = 1; delete from bag where n = 0");
        awaitIdleSlot();
        rig.primary.execute("select pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + OWN_SLOT);
        rig.primary.execute("insert into item values (301, 0); delete from item where id = 301");
        rig.configure(backup.url(), pipeline);

        long fewest = fewest(
                () -> {
                    rig.primary.execute("""
                            update item set n = n + 1 where id = (select 1 + floor(random() * 20));
                            update bag set n = floor(random() * 10) where ctid = (select ctid from bag order by random() limit 1)
                            """);
                    return mongo.getCollection("item").countDocuments();
                },
                () -> {
                    assertThat(rig.relay("recover", "m").orThrow().stdout()).contains("goes on");
                    rig.start("run");
                    eventually(() -> assertThat(backup.number("select count(*) from relay.sweeps"))
                            .isZero());
                });

        assertThat(fewest).isEqualTo(300);
        eventually(() -> {
            List<Published> records = rig.published();
            for (String table : List.of("item", "bag", "late")) {
                assertSinksHold(records, table, "select to_jsonb(t.*) from " + table + " t");
            }
        });
        assertThat(rig.published().stream().map(Published::key))
                .as("what the slot still held")
                .contains("{\"id\":301}")
                .containsOnlyOnce("{\"id\":300}");
        assertThat(backup.column("select relation from relay.array_keys")).containsExactly("public.arrays");
        assertThat(rig.problems()).isEqualTo("[]");
    }

    @Test
    @Tag("long")
    void collectionsAreCorrectedInSqlWithoutRewritingTheRightRows() {
        try (Warehouse warehouse = new Warehouse(Warehouse.Kind.POSTGRESQL)) {
            run("{insert: 'item', documents: [{_id: 'a', tags: [1]}, {_id: 'b', tags: [1]}, {_id: 'c', tags: [1]}]}");
            run("{insert: 'dropped', documents: [{_id: 'a'}]}");
            String pipeline = """
                            m:
                              source: {type: mongodb, url: "$MONGO", include: ["$TOPIC.*"]}
                              sinks:
                                - {type: sql, url: "%s"}
                                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                            """.formatted(warehouse.url());
            rig.setUp(pipeline).drain().orThrow();
            String schema = "\""
                    + warehouse
                            .query("select table_schema from relay_mirror.columns")
                            .get(0) + "\".";
            String version = "select xmin from " + schema + "item where _id = 'a'";
            List<String> untouched = warehouse.query(version);

            run("{update: 'item', updates: [{q: {_id: 'b'}, u: {tags: [2, 3]}}]}");
            run("{delete: 'item', deletes: [{q: {_id: 'c'}, limit: 1}]}");
            long lost = run("{drop: 'dropped'}").getTimestamp("operationTime").getValue();
            rig.staging.execute("update relay.streams set position = '{\"through\": " + lost + ", \"filter\": \"\"}'");
            run("{insert: 'item', documents: [{_id: 'brief'}]}");
            run("{delete: 'item', deletes: [{q: {_id: 'brief'}, limit: 1}]}");

            assertThat(rig.relay("recover", "m", "--force").orThrow().stdout()).contains("goes on");
            // A sink that gets a new name meanwhile is still repaired.
            rig.setUp(pipeline.replace("type: kafka", "type: kafka, name: renamed"))
                    .drain()
                    .orThrow();

            assertThat(warehouse.query("select _id from " + schema + "item")).containsExactlyInAnyOrder("a", "b");
            assertThat(warehouse.query("select _id || value from " + schema + "item__tags"))
                    .containsExactlyInAnyOrder("a1", "b2", "b3");
            assertThat(warehouse.query("select _id from " + schema + "dropped")).isEmpty();
            assertThat(warehouse.query(version)).isEqualTo(untouched);
            assertThat(ByKey.rows(rig.published()))
                    .containsExactlyInAnyOrder(
                            Json.parse("{\"_id\":\"a\",\"tags\":[1]}"), Json.parse("{\"_id\":\"b\",\"tags\":[2,3]}"));
            assertThat(rig.published().stream().map(Published::key))
                    .doesNotContainNull()
                    .anyMatch(key -> key.contains("brief"));
            assertThat(rig.problems()).isEqualTo("[]");
        }
    }

    private BsonDocument run(String command) {
        return mongo.runCommand(BsonDocument.parse(command), BsonDocument.class);
    }

    private void awaitIdleSlot() {
        eventually(
                () -> assertThat(rig.primary.value("select active" + OWN_SLOT)).isEqualTo("f"));
    }

    private void dropSlot() {
        awaitIdleSlot();
        rig.primary.execute("select pg_drop_replication_slot(slot_name)" + OWN_SLOT);
    }

    /** The least that a reader counts while the work is done. */
    private static long fewest(LongSupplier count, Runnable work) {
        CompletableFuture<Void> done = CompletableFuture.runAsync(work, task -> new Thread(task).start());
        long fewest = Long.MAX_VALUE;
        while (!done.isDone()) {
            fewest = Math.min(fewest, count.getAsLong());
            Waits.sleep(Duration.ofMillis(20));
        }
        done.join();
        return fewest;
    }

    private void assertSinksHold(List<Published> records, String table, String query) {
        List<JsonNode> rows = rig.primary.json(query);
        Map<String, Published> last = new HashMap<>();
        records.forEach(record -> last.put(record.key(), record));
        assertThat(ByKey.rows(last.values().stream()
                        .filter(record -> record.value() != null && isOf(record, table))
                        .toList()))
                .as(table + " in Kafka")
                .containsExactlyInAnyOrderElementsOf(rows);
        assertThat(documents(table)).as(table + " in MongoDB").containsExactlyInAnyOrderElementsOf(rows);
    }

    private static boolean isOf(Published record, String table) {
        return record.json().at("/source/table").asText().equals(table);
    }

    private List<JsonNode> documents(String collection) {
        return mongo.getCollection(collection, BsonDocument.class)
                .find()
                .projection(BsonDocument.parse("{_id: 0, _relay: 0}"))
                .map(document -> Json.parse(document.toJson()))
                .into(new ArrayList<>());
    }
}
