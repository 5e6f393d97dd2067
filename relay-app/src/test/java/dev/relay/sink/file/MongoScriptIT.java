package dev.relay.sink.file;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import dev.relay.sandbox.MongoShell;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One history of hard values goes to the live sink, and into a script of each mode that the real shell loads. */
class MongoScriptIT {
    private static final String TABLES = """
            create schema a;
            create table a.t (id int primary key);
            create table stats (id uuid primary key, "constructor" text);
            create table "it's ""odd""\\ \u2028" ("2" int, "1" text, "$price" numeric, "a.b" text, "__proto__" jsonb, _id int,
                                           big text, primary key ("2", "1"));
            create table "constructor" (day date primary key);
            create table keyless (n int); alter table keyless replica identity full;
            create table item (id int primary key, n int8, f float8, d numeric, at timestamptz, b bytea, s text, j json);
            create table large (id int primary key, note text, at timestamp, j json, fs float8[], ns int8[], ds numeric[],
                                bs bytea[], us uuid[], ats timestamp[], code serial);
            alter table large alter j set storage external, alter fs set storage external, alter ns set storage external,
                alter ds set storage external, alter bs set storage external, alter us set storage external,
                alter ats set storage external;
            create table respelled (n numeric, f float8, big text, primary key (n, f));
            insert into respelled select n, 0, string_agg(md5(m::text), '')
                from generate_series(1, 2) n, generate_series(1, 300) m group by n;
            insert into a.t values (1), (2);
            insert into keyless values (1), (1), (2);
            """;

    private static final String HARD_JSON = """
            {"b": 1, "10": 2.0, "9": 12345678901, "__proto__": {"x": null}, "": [[], {}], "a.b": true, "$set": {"$inc": "$x"},
             "t": {"_bsontype": "Long", "toBSON": 1}, "r": {"$id": 1, "$ref": "a.b"}, "n": {"$numberInt": "1"},
             "z": "\\ufeff\\u0000\\u2028\\ud83d\\ude00", "then": 1e400}""";

    private static final List<String> CHANGES = List.of(
            """
            insert into item values
                (1, 1, 1, 1.10, '2024-05-01 12:00:00.123+02', '\\x00ff', E'"); db.dropDatabase(); // \\\\ '' `${x}` */ \\n.exit\\r\\n', $j$%s$j$),
                (2, -9223372036854775808, '-0', 'NaN', '0044-03-15 BC', '', (select string_agg(chr(c), '') from generate_series(1, 400) c), 'null'),
                (3, 9007199254740993, 'NaN', 1e40 + 1, 'infinity', null, U&'\\2028\\2029\\FEFF\\202E\\+01F600\\+0E0001', '"$x"'),
                (4, 0, '-Infinity', '-Infinity', '294276-12-31 23:59:59.999999+00', null, repeat('é😀', 30000), '{"1": {"$a": 1}}'),
                (5, null, 5e-324, -0.000001, '0001-01-01+00', null, '', (repeat('{"1":[', 85) || repeat(']}', 85))::json),
                (6, null, 1.7976931348623157e308, 1e33, '10000-01-01+00', null, null, null),
                (7, null, 0.1, null, '280000-01-01+00', null, null, null);
            """.formatted(HARD_JSON), """
            insert into stats values ('00112233-4455-6677-8899-aabbccddeeff', 'x');
            insert into "constructor" values ('5874897-12-31'), ('2024-02-29');
            insert into "it's ""odd""\\ \u2028" select n, '$' || n, 1.5, 'dot', '{"y": 1}', 7,
                (select string_agg(md5(m::text), '') from generate_series(1, 300) m) from generate_series(1, 3) n;
            insert into large select n, 'new', '2024-01-01', ('[' || $j$%s$j$ || ', "' || repeat('é', 2000) || '"]')::json,
                array_fill(1::float8, '{300}') || '{-0,NaN}', array_fill(1::int8, '{300}') || '{9007199254740993,NULL}',
                array_fill(1.10, '{300}'), array[decode(repeat('00ff', 1500), 'hex'), ''],
                array_fill('00112233-4455-6677-8899-aabbccddeeff'::uuid, '{150}'),
                array_fill('280000-01-01'::timestamp, '{300}') || '{1969-12-31 23:59:59.999}' from generate_series(1, 2) n;
            """.formatted(HARD_JSON), """
            update large set note = '$note', at = '294276-12-31 23:59:59.999' where id = 1;
            update large set id = 3, note = 'moved' where id = 2;
            update "it's ""odd""\\ \u2028" set "a.b" = 'patched', "$price" = null where "2" = 1;
            update "it's ""odd""\\ \u2028" set "1" = 'moved' where "2" = 2;
            delete from "it's ""odd""\\ \u2028" where "2" = 3;
            update item set id = 8 where id = 7;
            update respelled set n = 1.00 where n = 1;
            update respelled set f = '-0' where n = 2;
            update keyless set n = 3 where n = 2;
            """, "truncate a.t; insert into a.t values (3)");

    @TempDir
    static Path directory;

    private static Rig rig;
    private static MongoClient mongo;
    private static String lastXid;

    @BeforeAll
    static void write() {
        rig = new Rig();
        mongo = SharedServers.mongo().client();
        rig.primary.execute(TABLES);
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY", cluster_name: eu-west.1}
                  sinks:
                    - {type: file, name: plain, format: mongo, database: $TOPIC-plain, path: "%1$s/plain.js"}
                    - {type: file, name: whole, format: mongo, database: $TOPIC-whole, path: "%1$s/whole.js", transactions: true}
                    - {type: mongodb, url: "$MONGO", database: $TOPIC}
                """.formatted(directory));
        for (String change : CHANGES) {
            rig.primary.execute(change);
        }
        lastXid = rig.primary.value("select xmin from a.t");
        rig.drain().orThrow();
    }

    @AfterAll
    static void close() throws IOException {
        mongo.close();
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "whole"})
    @Tag("long")
    void theShellLoadsTheDocumentsThatTheLiveSinkWrites(String mode) {
        MongoDatabase loaded = mongo.getDatabase(rig.topic + "-" + mode);
        loaded.getCollection("large").createIndex(Indexes.ascending("code"), new IndexOptions().unique(true));

        assertThat(MongoShell.load(SharedServers.mongo(), directory.resolve(mode + ".js")))
                .doesNotContain("Error", "Uncaught");

        assertThat(documents(loaded)).isEqualTo(documents(mongo.getDatabase(rig.topic)));
        assertThat(documents(loaded).values().stream().map(List::size)).containsExactly(1, 2, 2, 7, 3, 2, 2, 1);
        assertThat(loaded.getCollection("respelled").find().map(row -> row.getString("big")))
                .containsExactlyElementsOf(rig.primary.column("select big from respelled"));
        for (int id = 1; id <= 4; id++) {
            assertThat(find(loaded, "item", id).getString("s").getValue())
                    .isEqualTo(rig.primary.value("select s from item where id = " + id));
        }
        assertThat(find(loaded, "large", 1).get("at")).isEqualTo(new BsonDateTime(9_224_318_015_999_999L));
        for (String unchanged : List.of("j", "fs", "ns", "ds", "bs", "us", "ats")) {
            assertThat(bytes(new BsonDocument("v", find(loaded, "large", 3).get(unchanged))))
                    .as(unchanged)
                    .isEqualTo(
                            bytes(new BsonDocument("v", find(loaded, "large", 1).get(unchanged))));
        }
    }

    @Test
    void eachChangeIsOneStatementAndEachTransactionHasItsOwnSession() throws IOException {
        List<String> plain = Files.readAllLines(directory.resolve("plain.js"));
        assertThat(plain.get(0)).isEqualTo("use " + rig.topic + "-plain;");
        // A change of key is two changes, and so is an update without one.
        assertThat(plain).hasSize(1 + 7 + 7 + 8 + 14 + 2).noneMatch(line -> line.contains("session"));
        assertThat(plain)
                .filteredOn(line -> line.startsWith("for (const former"))
                .hasSize(3);

        List<String> whole = Files.readAllLines(directory.resolve("whole.js"));
        String session = "session" + lastXid + "_eu_west_1";
        String table = session + ".getDatabase(\"" + rig.topic + "-whole\").getCollection(\"a.t\")";
        assertThat(whole).hasSize(plain.size() + 4 * CHANGES.size());
        assertThat(whole.subList(1, 8)).as("copied rows").allMatch(line -> line.startsWith("db."));
        assertThat(whole.subList(whole.size() - 6, whole.size()))
                .satisfiesExactly(
                        line -> assertThat(line).isEqualTo("var " + session + " = db.getMongo().startSession();"),
                        line -> assertThat(line).isEqualTo(session + ".startTransaction();"),
                        line -> assertThat(line).isEqualTo(table + ".deleteMany({});"),
                        line -> assertThat(line).startsWith(table + ".replaceOne({\"_id\": NumberInt(3)}"),
                        line -> assertThat(line).isEqualTo(session + ".commitTransaction();"),
                        line -> assertThat(line).isEqualTo(session + ".endSession();"));
    }

    private static BsonDocument find(MongoDatabase database, String collection, int id) {
        return database.getCollection(collection, RawBsonDocument.class)
                .find(new BsonDocument("_id", new BsonInt32(id)))
                .first();
    }

    /** As bytes, so that types and the order within values count. That of the columns does not: a move may change it. */
    private static Map<String, List<String>> documents(MongoDatabase database) {
        Map<String, List<String>> all = new TreeMap<>();
        for (String name : database.listCollectionNames()) {
            if (!name.startsWith("_relay")) {
                all.put(
                        name,
                        database.getCollection(name, RawBsonDocument.class)
                                .find()
                                .sort(new BsonDocument("_id", new BsonInt32(1)))
                                .map(row -> bytes(byName(row)))
                                .into(new ArrayList<>()));
            }
        }
        return all;
    }

    private static BsonDocument byName(BsonDocument row) {
        BsonDocument sorted = new BsonDocument();
        sorted.putAll(new TreeMap<>(row));
        return sorted;
    }

    private static String bytes(BsonDocument document) {
        RawBsonDocument raw = new RawBsonDocument(document, new BsonDocumentCodec());
        return HexFormat.of()
                .formatHex(raw.getByteBuffer().array(), 0, raw.getByteBuffer().remaining());
    }
}
