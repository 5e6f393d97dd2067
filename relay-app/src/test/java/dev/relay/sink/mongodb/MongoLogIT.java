package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Two running logs, with a key for each case. */
class MongoLogIT {
    private static Rig rig;
    private static Target mongo;
    private static String peeked;

    @BeforeAll
    static void start() {
        rig = new Rig();
        mongo = new Target(rig);
        rig.primary.execute("""
                create table ads (id int primary key, price numeric, seen date[]);
                insert into ads select n, 1.50, '{2020-01-02}' from generate_series(1, 9) n;
                create table gapped (id text primary key, k int, note text);
                create table outbox (id uuid primary key default gen_random_uuid(), at timestamp, ad int default 8, note text)
                """);

        rig.withLog("""
                p:
                  source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                  enrich:
                    ad: {query: select * from ads, match: {k: id}, missing: delete}
                  sinks: [%s, %s, {type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                q:
                  source: {type: log, url: "$PRIMARY", table: outbox, key: [at]}
                  enrich:
                    found: {query: select id from ads, match: {ad: id}, missing: delete}
                  sinks: [%s, %s]
                r:
                  source: {type: log, url: "$PRIMARY", table: gapped, key: [k]}
                  sinks: [%s]
                """.formatted(
                        Target.sink(""),
                        Target.sink("name: latest, collection: latest, keep: latest"),
                        Target.sink("fencing: false"),
                        Target.sink("name: latest, collection: 'last_{table}', keep: latest, timestamps: text"),
                        Target.sink("keep: latest")));
        rig.primary.execute("insert into log values (1, 1, 'a'), (2, 1, 'b')");
        rig.awaitBacklog(2);
        peeked = rig.relay("peek", "p").stdout();
        rig.start("run", "--workers", "2");
    }

    @AfterAll
    static void stop() throws IOException {
        rig.close();
    }

    private static List<BsonDocument> ofKey(String collection, int key) {
        return mongo.read(collection).stream()
                .filter(row -> row.getInt32("k").getValue() == key)
                .toList();
    }

    private static List<String> notes(List<BsonDocument> documents) {
        return documents.stream().map(row -> row.getString("note").getValue()).toList();
    }

    private static void awaitNotes(String collection, int key, String... notes) {
        eventually(() -> assertThat(notes(ofKey(collection, key))).containsExactly(notes));
    }

    private static void replay(String sql) {
        rig.staging.execute(sql);
        rig.awaitBacklog(0);
    }

    @Test
    void keepsEachEventOrTheLatestOfEachKeyBesideKafka() {
        String row = "{_id: %s, id: NumberLong(%d), k: 1, note: '%s',"
                + " ad: {id: 1, price: NumberDecimal('1.50'), seen: [ISODate('2020-01-02T00:00:00Z')]}}";

        eventually(() -> assertThat(ofKey("log", 1))
                .isEqualTo(documents(row.formatted("NumberLong(1)", 1, "a"), row.formatted("NumberLong(2)", 2, "b"))));
        eventually(() -> assertThat(ofKey("latest", 1)).isEqualTo(documents(row.formatted("1", 2, "b"))));
        assertThat(rig.awaitPublished(2)).extracting(Published::id).contains("1", "2");
        assertThat(Json.parse(peeked.lines().findFirst().orElseThrow())
                        .at("/document/note")
                        .asText())
                .isEqualTo("a");
    }

    @Test
    void aReplayNeverReplacesADocumentMadeFromAHigherId() {
        // Live events go by their commits, whatever their ids.
        rig.primary.execute("insert into log values (200, 2, 'early'), (100, 2, 'live')");
        awaitNotes("latest", 2, "live");

        replay("insert into log (id, k, note) values (99, 2, 'lower'), (31, 3, 'first'), (30, 3, 'second')");
        assertThat(notes(ofKey("latest", 2))).containsExactly("live");
        assertThat(notes(ofKey("latest", 3))).containsExactly("first");

        replay("insert into log (id, k, note) values (100, 2, 'again')");
        assertThat(notes(ofKey("latest", 2))).containsExactly("again");
        assertThat(notes(ofKey("log", 2))).containsExactly("lower", "again", "early");
    }

    @Test
    void theBackfillAfterAGapReplacesADocumentThoughTheIdsHaveNoOrder() {
        rig.primary.execute("insert into gapped values ('c', 1, 'old')");
        awaitNotes("gapped", 1, "old");
        rig.primary.execute("alter publication %s drop table gapped"
                .formatted(rig.staging.value("select capture from relay.pipelines where name = 'r'")));
        rig.primary.execute("insert into gapped values ('b', 1, 'missed'), ('a', 1, 'missed last')");

        rig.relay("recover", "r").orThrow();
        rig.relay("backfill", "r").orThrow();

        awaitNotes("gapped", 1, "missed last");
    }

    @Test
    void aMissingRowDeletesItsKey() {
        rig.primary.execute("insert into log values (40, 4, 'a'), (41, 4, 'b'), (50, 5, 'other')");
        awaitNotes("latest", 4, "b");
        awaitNotes("log", 4, "a", "b");

        rig.primary.execute("delete from ads where id = 4; insert into log values (42, 4, 'gone')");

        awaitNotes("latest", 4);
        awaitNotes("log", 4);
        awaitNotes("log", 5, "other");
    }

    @Test
    void idsWithoutAnOrderOnlyFillInAndKeysAMicrosecondApartStayApart() {
        rig.primary.execute(
                "insert into outbox (at, note) values ('2024-01-01 00:00:00.000001', 'a'), ('2024-01-01 00:00:00.000002', 'b')");
        eventually(() -> assertThat(notes(mongo.read("last_outbox"))).containsExactly("a", "b"));
        assertThat(mongo.read("last_outbox").get(0).getString("at").getValue()).isEqualTo("2024-01-01T00:00:00.000001");

        replay("""
                insert into outbox (id, at, ad, note) values ('ffffffff-ffff-ffff-ffff-ffffffffffff', '2024-01-01 00:00:00.000001', 8, 'late'),
                    (gen_random_uuid(), '2024-01-01 00:00:00.000003', 8, 'new')
                """);
        assertThat(notes(mongo.read("last_outbox"))).containsExactly("a", "b", "new");

        rig.primary.execute("insert into outbox (at, ad) values ('2024-01-01 00:00:00.000001', 404)");
        eventually(() -> assertThat(notes(mongo.read("outbox"))).containsExactlyInAnyOrder("b", "new"));

        // A UUID of version 7 begins with its time. It still cannot be compared with a random one.
        replay("""
                insert into outbox (id, at, ad, note) values
                    ('018cc251-f400-7000-8000-000000000001', '2024-01-01 00:00:00.000004', 8, 'first'),
                    ('018cc251-f402-7000-8000-000000000001', '2024-01-01 00:00:00.000004', 8, 'third'),
                    ('018cc251-f401-7000-8000-000000000001', '2024-01-01 00:00:00.000004', 8, 'second'),
                    ('018cc251-f403-7000-8000-000000000001', '2024-01-01 00:00:00.000002', 8, 'unknown')
                """);
        assertThat(notes(mongo.read("last_outbox"))).containsExactly("b", "new", "third");
    }
}
