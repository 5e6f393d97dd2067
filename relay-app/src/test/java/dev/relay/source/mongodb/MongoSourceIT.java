package dev.relay.source.mongodb;

import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Updates.inc;
import static com.mongodb.client.model.Updates.set;
import static dev.relay.testing.OddBson.patched;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.changestream.ChangeStreamDocument;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The {@code mongodb} source, as a consumer of its Kafka topic sees it. */
class MongoSourceIT {
    private static final String PIPELINE = """
            p:
              source: {type: mongodb, url: "$MONGO", include: [%s], exclude: ["*.skip*"]}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: "{db}"}
            """;
    private static final String WHOLE_DATABASE = PIPELINE.formatted("\"$TOPIC.*\"");

    /** In MongoDB's order. */
    private static final List<String> IDS = List.of(
            "{$minKey: 1}",
            "null",
            "NaN",
            "1",
            "2.5",
            "NumberDecimal('2.60')",
            "'a'",
            "'B'",
            "'c'",
            "{a: 1}",
            "{$ref: 'r', $id: 1}",
            "BinData(0, 'AA==')",
            "ObjectId('0123456789abcdef01234567')",
            "true",
            "ISODate('2020-01-01T00:00:00Z')",
            "{$maxKey: 1}");

    private final Rig rig = new Rig();
    private final MongoClient client = SharedServers.mongo().client();
    private final MongoDatabase database = client.getDatabase(rig.topic);

    @AfterEach
    void close() throws IOException {
        rig.close();
        database.drop();
        client.close();
    }

    @Test
    void aCopyAndThenEachChangeArriveInTheEnvelope() {
        insert("item", "{_id: 1, n: NumberLong('9007199254740993'), at: ISODate('2020-01-01T00:00:00Z'), s: 'a \" b'}");
        insert("skipped", "{_id: 1}");
        command("{create: 'view', viewOn: 'item', pipeline: []}");

        Result setup = rig.configure(WHOLE_DATABASE).relay("setup").orThrow();

        assertThat(setup.stdout()).contains("1 collection is mirrored: 1 row is queued");
        assertThat(rig.status().path("notes").toString()).contains(".view is left out: it is a view");

        collection("view").drop();
        command("{create: 'series', timeseries: {timeField: 't'}}");
        insert("item", "{_id: 2, v: 0}", "{_id: 3}");
        insert("skipped", "{_id: 2}");
        insert("series", "{t: ISODate('2020-01-01T00:00:00Z')}");
        collection("item").updateOne(eq(2), inc("v", 1));
        collection("item").updateOne(eq(3), set("gone", "soon"));
        collection("item").deleteOne(eq(3));
        collection("item").createIndex(BsonDocument.parse("{v: -1}"));
        assertThat(rig.relay("teardown", "p").stderr()).contains("changes are still waiting in MongoDB");
        rig.drain().orThrow();

        assertThat(rig.status().path("notes").toString())
                .contains(".series is left out: it is a time series")
                .doesNotContain(".view");
        List<Published> records = rig.published();
        assertThat(records.stream().map(record -> record.key() + " " + summary(record)))
                .containsExactlyInAnyOrder(
                        "{\"_id\":1} r {\"_id\":1,\"n\":9007199254740993,\"at\":{\"$date\":\"2020-01-01T00:00:00Z\"},\"s\":\"a \\\" b\"}",
                        "{\"_id\":2} c {\"_id\":2,\"v\":0}",
                        "{\"_id\":2} u {\"_id\":2,\"v\":1}",
                        "{\"_id\":3} c {\"_id\":3}",
                        "{\"_id\":3} d null",
                        "{\"_id\":3} tombstone");
        assertThat(consumed().of("item")).allSatisfy(change -> {
            assertThat(change.at("/source/db").asText()).isEqualTo(rig.topic);
            assertThat(change.at("/source/ts_ms").asLong()).isGreaterThan(System.currentTimeMillis() - 600_000);
            assertThat(change.path("before").toString())
                    .isEqualTo(change.path("op").asText().equals("d") ? "{\"_id\":3}" : "null");
        });
        rig.relay("teardown", "p").orThrow();
        assertThat(rig.staging.number("select count(*) from relay.pipelines")).isZero();
    }

    private static String summary(Published record) {
        return record.value() == null
                ? "tombstone"
                : record.json().path("op").asText() + " " + record.json().path("after");
    }

    @Test
    void whateverBefallsCollectionsTheTopicEndsEqualToThem() {
        Stream.of("dropped", "renamed", "target", "converted", "skip_until_renamed")
                .forEach(name -> insert(name, "{_id: 1, was: '" + name + "'}", "{_id: '" + name + "'}"));
        command("{create: 'capped', capped: true, size: 100000, max: 2}");
        MongoDatabase other = client.getDatabase("other" + rig.topic);
        other.getCollection("c", BsonDocument.class).insertOne(BsonDocument.parse("{_id: 'from afar'}"));
        // Two databases, so the stream is the whole deployment's.
        rig.setUp(PIPELINE.formatted("\"$TOPIC.*\", unused.*"));

        collection("dropped").drop();
        insert("dropped", "{_id: 'again'}");
        collection("renamed").updateOne(eq(1), set("before", "the rename"));
        rename(rig.topic + ".renamed", "target");
        rename(rig.topic + ".skip_until_renamed", "taken");
        rename(other.getName() + ".c", "moved");
        IntStream.range(0, 5).forEach(id -> insert("capped", "{_id: " + id + "}"));
        command("{convertToCapped: 'converted', size: 100000}");
        command("{cloneCollectionAsCapped: 'target', toCollection: 'clone', size: 100000}");
        command("{collMod: 'target', validator: {}}");
        Stream.of("{}", "{_id: 1}")
                .forEach(match -> command(
                        "{aggregate: 'target', cursor: {}, pipeline: [{$match: " + match + "}, {$out: 'out'}]}"));
        try (ClientSession session = client.startSession()) {
            session.withTransaction(() -> collection("later").insertMany(session, numbered(12)));
            session.startTransaction();
            collection("later").deleteMany(session, new BsonDocument());
            session.abortTransaction();
        }
        rig.drain().orThrow();

        Consumed consumed = consumed();
        consumed.assertEqualTo(database);
        assertThat(consumed.ops("later")).isEqualTo("c".repeat(12));
        assertThat(consumed.ops("dropped")).isEqualTo("rrtc");
        assertThat(rig.problems()).isEqualTo("[]");
    }

    @Test
    void captureFailsOverAndOutlivesItsDatabase() {
        collection("c").insertMany(numbered(20));
        rig.setUp(WHOLE_DATABASE);
        RelayProcess first = rig.start("run");
        rig.awaitPublished(20);
        RelayProcess second = rig.start("run");

        database.drop();
        collection("c").insertMany(numbered(10));
        eventually(() -> assertThat(consumed().ops("c")).endsWith("t" + "c".repeat(10)));
        first.kill();
        collection("c").updateMany(new BsonDocument(), inc("v", 1));

        eventually(() -> consumed().assertEqualTo(database));
        assertThat(second.log()).doesNotContain("unexpected");

        // Only what is not watched is written now.
        String stored = "select position::json ->> 'through' from relay.streams";
        insert("skipped", "{}");
        long written = database.runCommand(BsonDocument.parse("{ping: 1}"), BsonDocument.class)
                .getTimestamp("operationTime")
                .getValue();
        eventually(() ->
                assertThat(Long.parseLong(rig.staging.column(stored).get(0))).isGreaterThanOrEqualTo(written));
        eventually(() -> assertThat(rig.status().path("replication_lag_seconds").asText())
                .isEqualTo("0"));
    }

    /** Staging's own record of a copy is set back to each id in turn, as a restart would find it. */
    @Test
    void aCopyResumesAfterAnIdOfAnyTypeInAnyKindOfCollection() {
        command("{create: 'collated', collation: {locale: 'en', strength: 2}}");
        command("{create: 'clustered', clusteredIndex: {key: {_id: 1}, unique: true}, collation: {locale: 'en'}}");
        for (String name : List.of("collated", "clustered")) {
            insert(name, IDS.stream().map(id -> "{_id: " + id + "}").toArray(String[]::new));
        }
        rig.setUp(WHOLE_DATABASE);
        String queued = "select key from relay.queue_p where op = 'r' and table_name = '%s' order by relay_seq";

        for (String name : List.of("collated", "clustered")) {
            List<String> keys = rig.staging.column(queued.formatted(name));
            assertThat(keys).hasSize(IDS.size());
            rig.staging.execute("""
                    insert into relay.copies (pipeline, schema_name, table_name, done, empty_first, replay, estimate, position)
                    select 'p', schema_name, table_name, '{}', false, false, 0, key from relay.queue_p
                    where op = 'r' and table_name = '%1$s' order by relay_seq;
                    delete from relay.queue_p where table_name = '%1$s'
                    """.formatted(name));
            rig.relay("setup").orThrow();

            assertThat(rig.staging.column(queued.formatted(name)))
                    .isEqualTo(IntStream.range(0, keys.size())
                            .boxed()
                            .flatMap(last -> keys.stream().skip(last + 1))
                            .toList());
        }

        // Repair finds each id by its key, but not by one that is only equal under the collation.
        rig.staging.execute("""
                insert into relay.copies (pipeline, schema_name, table_name, done, empty_first, replay, estimate, keys)
                select 'p', min(schema_name), 'collated', '{}', false, false, 0,
                       array_agg(distinct key) filter (where key <> '{"_id":"B"}')
                           || array['{"_id":"b"}', '{"_id":{"$gt":0}}', '{"_id":/a/}', 'not a key']
                from relay.queue_p where op = 'r';
                delete from relay.queue_p
                """);
        rig.relay("setup").orThrow();
        assertThat(rig.staging.number("select count(*) from relay.queue_p where op = 'r'"))
                .isEqualTo(IDS.size() - 2);
        assertThat(rig.staging.column("select key from relay.queue_p where op = 'd'"))
                .containsExactly("{\"_id\":\"b\"}", "{\"_id\":{\"$gt\":0}}", "{\"_id\":/a/}", "not a key");
    }

    @Test
    void idsThatOnlyTheirBytesTellApartAreCopiedUpdatedAndDeleted() {
        // In MongoDB's order. The second is sound, and is what decoding makes of the first and the third.
        List<RawBsonDocument> ids = List.of(
                patched("{_id: 'a?'}", "?", "\u00e9"),
                RawBsonDocument.parse("{_id: 'a\uFFFD'}"),
                patched("{_id: 'a?'}", "?", "\u00ff"),
                patched("{_id: {a: 1, b: 2}}", "b", "a"));
        database.getCollection("c", RawBsonDocument.class).insertMany(ids);
        rig.setUp(WHOLE_DATABASE);
        String queued = "select key from relay.queue_p where op = '%s' order by relay_seq";
        List<String> keys = rig.staging.column(queued.formatted("r"));
        assertThat(keys)
                .hasSize(4)
                .doesNotHaveDuplicates()
                .startsWith("{\"_id\":{\"$bson\":\"EQAAAAJfaWQAAwAAAGHpAAA=\"}}", "{\"_id\":\"a\uFFFD\"}");

        // A copy that had come as far as the third.
        rig.staging.execute("""
                delete from relay.queue_p;
                insert into relay.copies (pipeline, schema_name, table_name, done, empty_first, replay, estimate, position)
                values ('p', '%s', 'c', '{}', false, false, 0, '%s')
                """.formatted(rig.topic, keys.get(2)));
        collection("c").updateMany(new BsonDocument(), inc("v", 1));
        collection("c").deleteOne(ids.get(0));
        capture();

        assertThat(rig.staging.column(queued.formatted("r"))).isEqualTo(keys.subList(3, 4));
        assertThat(rig.staging.column(queued.formatted("u"))).isEqualTo(keys.subList(1, 4));
        assertThat(rig.staging.column(queued.formatted("d"))).isEqualTo(keys.subList(0, 1));
    }

    @Test
    @Tag("long")
    void documentsNear16MegabytesAreStagedWhole() {
        int size = (16 << 20) - 100;
        for (int id = 1; id <= 2; id++) {
            collection("c").insertOne(new BsonDocument("_id", new BsonInt32(id)).append("s", text("a", 9 << 20)));
        }
        rig.setUp(WHOLE_DATABASE);

        collection("c").updateMany(new BsonDocument(), set("s", text("b", 9 << 20)));
        collection("c")
                .insertOne(new BsonDocument("_id", text("k", 10_000))
                        .append("b", new BsonBinary(new byte[size - 10_000])));
        capture();

        // A BSON string ends with a zero, as does its document.
        assertThat(rig.staging.column("""
                select op || ' ' || length(bson) / 1000000 || ' ' || get_byte(bson, length(bson) - 3)
                from relay.queue_p, decode(after, 'base64') bson where op <> 'i' order by relay_seq
                """)).containsExactly("r 9 97", "r 9 97", "u 9 98", "u 9 98", "c 16 0");
    }

    @Test
    void aStandaloneServerIsRefusedWithTheFix() {
        try (Mongo standalone = Mongo.startStandalone()) {
            Result setup = rig.configure(WHOLE_DATABASE.replace("$MONGO", standalone.url()))
                    .relay("setup");

            assertThat(setup.exitCode()).isEqualTo(1);
            assertThat(setup.stderr()).contains("standalone", "--replSet", "rs.initiate()");
        }
    }

    /** Stages the changes made so far, and delivers none: a command that waits for a copy does the capturing. */
    private void capture() {
        rig.relay("backfill", "p", "--where", "{_id: 'none'}").orThrow();
    }

    @Test
    void aWiderFilterCopiesWhatIsNewAndABackfillWhatItsFilterTakes() {
        collection("a").insertMany(numbered(5200));
        collection("b").insertMany(numbered(3));
        rig.setUp(PIPELINE.formatted("$TOPIC.a"));
        rig.staging.execute("delete from relay.queue_p");

        rig.setUp(WHOLE_DATABASE);
        collection("b").createIndex(BsonDocument.parse("{v: -1}"));
        String some = "{\"_id\": {\"$in\": [1, 5000, 5001, 5199]}}";
        assertThat(rig.relay("backfill", "p", "--where", some, "--dry-run").stdout())
                .contains("would queue 5 rows");
        assertThat(rig.relay("backfill", "p", "--where", some, "--table", rig.topic + ".a")
                        .stdout())
                .contains("queued 4 rows");

        assertThat(rig.staging.column("select table_name || key from relay.queue_p where op = 'r' order by relay_seq"))
                .map(row -> row.replaceAll("\\W|_id", ""))
                .containsExactly("b0", "b1", "b2", "a1", "a5000", "a5001", "a5199");
        assertThat(
                        rig.staging.column(
                                "select position('v_-1' in decode(after, 'base64')) > 0 from relay.queue_p where op = 'i' order by relay_seq"))
                .containsExactly("f", "t");
        for (String bad : List.of("v > 1", "{v: 1} or 2", "{v: {$nope: 1}}")) {
            Result refused = rig.relay("backfill", "p", "--where", bad);
            assertThat(refused.exitCode()).as(bad).isEqualTo(2);
            assertThat(refused.stderr()).contains("--where");
        }
        assertThat(rig.relay("backfill", "p", "--where", "{$expr: {$divide: [1, '$_id']}}")
                        .stderr())
                .contains("the filter fails on");
    }

    @Test
    @Tag("long")
    void missedChangesAreAGapUntilRecover() {
        insert("kept", "{_id: 1}", "{_id: 2}");
        insert("dropped", "{_id: 1}");
        rig.setUp(WHOLE_DATABASE);
        collection("kept").deleteOne(eq(1));
        collection("dropped").drop();

        // As after a restore: the oplog covers the token's time, but lacks its event.
        capture();
        String token = tokenOfAnEvent();
        insert("kept", "{_id: 3}");
        rig.staging.execute("""
                update relay.streams set position = jsonb_set(position::jsonb, '{token,_data}', '"%s"')
                """.formatted(token.substring(0, 10) + "7FFFFFFF" + token.substring(18)));
        eventually(() -> {
            insert("kept", "{}");
            assertThat(rig.problems()).contains("events may have been missed", "relay recover p");
        });
        assertThat(rig.relay("setup").exitCode()).isEqualTo(1);
        rig.relay("recover", "p").orThrow();
        assertThat(rig.problems()).doesNotContain("relay recover").contains("Keep relay run going");

        // The stream passes over a drop, as one on another deployment would.
        insert("unseen", "{_id: 1}");
        rig.relay("setup").orThrow();
        collection("unseen").drop();
        long now = database.runCommand(BsonDocument.parse("{ping: 1}"), BsonDocument.class)
                .getTimestamp("operationTime")
                .getValue();
        rig.staging.execute(
                "update relay.streams set position = '" + StreamPosition.at(now).text() + "'");
        assertThat(rig.relay("setup").stderr()).contains(".unseen was dropped or replaced", "relay recover p");
        rig.relay("recover", "p").orThrow();
        rig.drain().orThrow();

        consumed().assertEqualTo(database);
        rig.configure(WHOLE_DATABASE + "  max_backlog_age: 1s\n");
        eventually(() -> {
            insert("skipped", "{}");
            assertThat(rig.problems()).contains("behind MongoDB, over max_backlog_age", "Start relay run");
        });
    }

    private String tokenOfAnEvent() {
        try (MongoCursor<ChangeStreamDocument<BsonDocument>> events =
                collection("kept").watch().cursor()) {
            insert("kept", "{}");
            return events.next().getResumeToken().getString("_data").getValue();
        }
    }

    private Consumed consumed() {
        return new Consumed(rig.published());
    }

    private MongoCollection<BsonDocument> collection(String name) {
        return database.getCollection(name, BsonDocument.class);
    }

    private void insert(String name, String... documents) {
        collection(name)
                .insertMany(Stream.of(documents).map(BsonDocument::parse).toList());
    }

    private void command(String json) {
        database.runCommand(BsonDocument.parse(json));
    }

    private void rename(String namespace, String to) {
        client.getDatabase("admin")
                .runCommand(BsonDocument.parse(
                        "{renameCollection: '%s', to: '%s.%s', dropTarget: true}".formatted(namespace, rig.topic, to)));
    }

    private static List<BsonDocument> numbered(int count) {
        return IntStream.range(0, count)
                .mapToObj(id -> new BsonDocument("_id", new BsonInt32(id)))
                .toList();
    }

    private static BsonString text(String letter, int length) {
        return new BsonString(letter.repeat(length));
    }
}
