package dev.relay.sink.mongodb;

import static dev.relay.sink.mongodb.Target.documents;
import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** One running mirror, with a table for each case. */
class MongoMirrorIT {
    static final String BIG = "(select string_agg(md5(n::text), '') from generate_series(1, 3200) n)";

    private static Rig rig;
    private static Target mongo;

    @BeforeAll
    static void start() {
        rig = new Rig();
        mongo = new Target(rig);
        rig.primary.execute("""
                create domain price as numeric(8, 2);
                create table typed (id bigint primary key, s smallint, r real, n price, huge numeric, at timestamptz, day date,
                    never timestamp, u uuid, b bytea, ok boolean, j jsonb, words text[], grid int[], span interval, note text);
                create table toasted (id int primary key, big text, "a.b" int, "$x" text, email text);
                create table odd ("$k" int, "a.b" timestamptz, _id text, _relay text, primary key ("a.b", "$k"));
                create table listed (tags text[] primary key); create table nested (j jsonb primary key);
                create table keyless (n int); alter table keyless replica identity full;
                create schema a; create schema b; create table a.t (id int primary key); create table b.t (id int primary key);
                create table guarded (id int primary key, email text, age int, j json); create table "pay$" (id int primary key);
                create table checked (id int primary key, name text, twice int generated always as (id * 2) stored, gap text);
                create table respelled (id numeric primary key, big text);
                create table vacant (id int primary key); create table seats (id int primary key, seat text);
                insert into a.t values (1); insert into b.t values (2);
                """);
        mongo.command("{create: 'guarded', validator: {age: {$gte: 0}}}");
        mongo.command("{createIndexes: 'guarded', indexes: [{key: {email: 1}, name: 'one_email', unique: true}]}");
        mongo.command("{createIndexes: 'toasted', indexes: [{key: {email: 1}, name: 'one_email', unique: true}]}");
        mongo.command("{createIndexes: 'seats', indexes: [{key: {seat: 1}, name: 'one_seat', unique: true}]}");
        rig.setUp("""
                p:
                  source: {type: tables, url: "$PRIMARY", include: ["public.*", "a.*", "b.*"]}
                  enrich:
                    more: {table: checked, query: "select 1 as id, date '2020-01-02' as day", match: {id: id}}
                  sinks: [%s]
                """.formatted(Target.sink("")));
        rig.start("run", "--workers", "2");
    }

    @AfterAll
    static void stop() throws IOException {
        rig.close();
    }

    private static void awaitDocuments(String collection, String... json) {
        eventually(() -> assertThat(mongo.read(collection)).containsExactlyInAnyOrderElementsOf(documents(json)));
    }

    private static void assertVerified(String table) {
        Result verify = rig.relay("verify", "p", "--table", table);
        assertThat(verify.stdout()).as(verify.stderr()).contains("no row differs");
    }

    @Test
    void valuesHaveTheirDocumentedTypes() {
        rig.primary.execute("""
                insert into typed values (1, 2, 0.1, 3.5, 1234567890123456789012345678901234.5, '2024-05-01 14:00:00.123456+02',
                    '0001-01-01 BC', 'infinity', '00000000-0000-0000-0000-000000000001', '\\x00ff', true,
                    '{"$set": {"a.b": [1, 2.50, 9007199254740993, null]}, "$ref": 1}', array['a,b', null, '{"}'], '{{1,2},{3,null}}',
                    '1 day', e'it''s "\\\\\\n')
                """);

        eventually(() -> assertThat(mongo.read("typed")).hasSize(1));
        BsonDocument expected = BsonDocument.parse("""
                {_id: NumberLong(1), id: NumberLong(1), s: 2, r: 0.1, n: NumberDecimal("3.50"),
                 huge: "1234567890123456789012345678901234.5", at: ISODate("2024-05-01T12:00:00.123Z"),
                 day: {$date: {$numberLong: "-62167219200000"}}, never: "infinity", u: UUID("00000000-0000-0000-0000-000000000001"),
                 b: BinData(0, "AP8="), ok: true, j: {$set: {"a.b": [1, NumberDecimal("2.50"), NumberLong("9007199254740993"), null]}, $ref: 1},
                 words: ["a,b", null, '{"}'], grid: [[1, 2], [3, null]], span: "1 day", note: "it's \\"\\\\\\n"}
                """);
        assertThat(mongo.read("typed")).containsExactly(expected);

        rig.primary.execute("update typed set s = null");
        expected.putAll(BsonDocument.parse("{s: null}"));
        eventually(() -> assertThat(mongo.read("typed")).containsExactly(expected));
        assertVerified("typed");
    }

    @Test
    void aLargeValueSurvivesUpdatesOfItsNeighboursAndOfTheKey() {
        String big = rig.primary.value("select " + BIG);
        String row = "{_id: %d, id: %1$d, big: '" + big + "', 'a.b': %d, $x: '$id', email: 'e'}";
        rig.primary.execute("insert into toasted values (1, " + BIG + ", 0, '$id', 'e')");
        awaitDocuments("toasted", row.formatted(1, 0));

        rig.primary.execute("update toasted set \"a.b\" = 1");
        awaitDocuments("toasted", row.formatted(1, 1));
        rig.primary.execute(
                "update toasted set id = 2; update toasted set \"a.b\" = 2; update toasted set \"a.b\" = 3");
        awaitDocuments("toasted", row.formatted(2, 3));

        // With the document gone, neither an update nor a new key may leave half of one.
        mongo.collection("toasted").deleteMany(new BsonDocument());
        rig.primary.execute("update toasted set \"a.b\" = 4; update toasted set id = 3");
        eventually(
                () -> assertThat(mongo.deadLetters()).anyMatch(letter -> letter.matches("public.toasted.*--repair.*")));
        assertThat(mongo.read("toasted")).isEmpty();
        rig.relay("verify", "p", "--table", "toasted", "--repair");
        awaitDocuments("toasted", row.formatted(3, 4));
    }

    @Test
    void aKeyThatIsOnlyRespelledKeepsItsDocumentAndItsLargeValue() {
        rig.primary.execute("insert into respelled values (1.0, " + BIG + ")");
        rig.primary.execute("update respelled set id = 1.00; insert into respelled values (2, 'later')");

        eventually(
                () -> assertThat(rig.staging.number("select count(*) from relay.queue_p where table_name = 'respelled'")
                                + " " + mongo.read("respelled").size())
                        .isEqualTo("0 2"));
        BsonDocument row = mongo.read("respelled").get(0);
        assertThat(row.getDecimal128("id").getValue()).hasToString("1.00");
        assertThat(row.getString("big").getValue()).isEqualTo(rig.primary.value("select " + BIG));
        assertVerified("respelled");
    }

    @Test
    void keysThatDifferStayApartAndAnyNameWorks() {
        rig.primary.execute("""
                insert into odd values (1, '2024-01-01 00:00:00.001Z', 'a', 'r'), (1, '2024-01-01 00:00:00.001001Z', 'b', null),
                    (1, '2024-01-01 00:00:00.001002Z', 'gone', null);
                insert into listed values ('{a,b}'), ('{"a,b"}'), ('{}'), ('{{a},{b}}'); insert into nested values ('{"$a": 1}'), ('[1]'), ('"[1]"'), ('null');
                insert into keyless values (1), (1), (1), (2)
                """);
        eventually(() -> assertThat(mongo.read("odd")).hasSize(3));
        rig.primary.execute("""
                delete from odd where _id = 'gone'; update odd set _id = 'c' where _id = 'b';
                delete from keyless where ctid = (select min(ctid) from keyless)
                """);

        String moment = "ISODate('2024-01-01T00:00:00.001Z')";
        awaitDocuments(
                "odd",
                "{_id: {'a.b': %s, '_relay_column$k': 1}, $k: 1, 'a.b': %1$s, _relay_column_id: 'a', _relay_column_relay: 'r'}"
                        .formatted(moment),
                "{_id: {'a.b': '2024-01-01T00:00:00.001001+00:00', '_relay_column$k': 1}, $k: 1, 'a.b': %s, _relay_column_id: 'c', _relay_column_relay: null}"
                        .formatted(moment));
        awaitDocuments(
                "listed",
                "{_id: {tags: ['a', 'b']}, tags: ['a', 'b']}",
                "{_id: {tags: ['a,b']}, tags: ['a,b']}",
                "{_id: {tags: [['a'], ['b']]}, tags: [['a'], ['b']]}",
                "{_id: {tags: []}, tags: []}");
        awaitDocuments(
                "nested",
                "{_id: '{\"$a\": 1}', j: {$a: 1}}",
                "{_id: '[1]', j: [1]}",
                "{_id: 'null', j: null}",
                "{_id: '\"[1]\"', j: '[1]'}");
        eventually(() -> assertThat(mongo.read("keyless"))
                .extracting(row -> row.getInt32("n").getValue())
                .containsExactlyInAnyOrder(1, 1, 2));
        awaitDocuments("a.t", "{_id: 1, id: 1}");
        awaitDocuments("b.t", "{_id: 2, id: 2}");
        List.of("odd", "listed", "nested", "keyless", "a.t").forEach(MongoMirrorIT::assertVerified);
    }

    @Test
    void rejectedRowsAreDeadLettersWithTheReasonUntilTheirNextVersion() {
        rig.primary.execute("insert into guarded values (1, 'secret', 1)");
        eventually(() -> assertThat(mongo.read("guarded")).hasSize(1));
        rig.primary.execute("""
                insert into guarded values (2, 'secret', 1, null), (3, 'c', -1, null), (4, 'd', 1, null),
                    (5, 'e', 1, (repeat('[', 500) || repeat(']', 500))::json), (6, 'f', 1, '{"\\u0000": 1}'), (7, 'g', 1, '"\\ud800"');
                insert into "pay$" values (1)
                """);

        eventually(() -> assertThat(mongo.deadLetters().stream().filter(letter -> !letter.contains("toasted")))
                .satisfiesExactly(
                        letter -> assertThat(letter)
                                .contains("{\"id\":2}", "unique index one_email")
                                .doesNotContain("secret"),
                        letter -> assertThat(letter).contains("{\"id\":3}", "validator"),
                        letter -> assertThat(letter).contains("{\"id\":5}", "too deep"),
                        letter -> assertThat(letter).contains("{\"id\":6}", "U+0000"),
                        letter -> assertThat(letter).contains("{\"id\":7}", "surrogate"),
                        letter -> assertThat(letter).contains("\"pay$\" is no collection's name")));
        eventually(() -> assertThat(mongo.read("guarded")).hasSize(2));

        rig.primary.execute("update guarded set email = id, age = 1, j = null; delete from guarded where id = 7");
        eventually(() -> assertThat(mongo.deadLetters()).noneMatch(letter -> letter.contains("guarded")));
        eventually(() -> assertThat(mongo.read("guarded")).hasSize(6));
    }

    @Test
    void aUniqueValueThatArrivedBeforeItWasFreeIsRetriedUnasked() {
        rig.primary.execute("insert into seats values (1, 'window')");
        awaitDocuments("seats", "{_id: 1, id: 1, seat: 'window'}");
        rig.primary.execute("insert into seats values (2, 'window')");
        eventually(() -> assertThat(mongo.deadLetters()).anyMatch(letter -> letter.contains("one_seat")));

        rig.primary.execute("update seats set seat = 'aisle' where id = 1");

        awaitDocuments("seats", "{_id: 1, id: 1, seat: 'aisle'}", "{_id: 2, id: 2, seat: 'window'}");
        eventually(() -> assertThat(mongo.deadLetters()).noneMatch(letter -> letter.contains("seats")));
    }

    @Test
    void verifyListsWhatWasChangedByHandAndRepairMendsIt() {
        rig.primary.execute("insert into checked (id, name) select n, 'n' from generate_series(1, 6) n");
        eventually(() -> assertThat(mongo.read("checked")).hasSize(6));
        List<BsonDocument> mirrored = mongo.read("checked");
        assertThat(mirrored.get(0))
                .isEqualTo(
                        BsonDocument.parse(
                                "{_id: 1, id: 1, name: 'n', gap: null, twice: 2, more: {id: 1, day: ISODate('2020-01-02T00:00:00Z')}}"));
        mongo.command("""
                {update: 'checked', updates: [{q: {_id: 1}, u: {$set: {name: 'other'}}}, {q: {_id: 2}, u: {$set: {extra: 1}}},
                    {q: {_id: 3}, u: {$set: {id: NumberLong(3)}}}, {q: {_id: 5}, u: {$set: {twice: 0}}},
                    {q: {_id: 6}, u: {$unset: {gap: 1}, $set: {more: 0}}}]}
                """);
        mongo.command("{delete: 'checked', deletes: [{q: {_id: 4}, limit: 1}]}");
        mongo.command(
                "{insert: 'checked', documents: [{_id: 9}, {_id: '5'}, {_id: 5.5}, {_id: {id: 5}}, {_id: null}, {by: 'hand'}]}");
        mongo.collection("vacant").insertOne(new BsonDocument("by", new BsonString("hand")));

        Result verify = rig.relay("verify", "p", "--table", "checked", "--table", "vacant", "--repair");

        assertThat(verify.exitCode()).isOne();
        assertThat(verify.stdout().lines().filter(line -> line.endsWith("missing or different")))
                .as(verify.stderr())
                .extracting(line -> line.replaceAll("\\D", ""))
                .containsExactlyInAnyOrder("1", "2", "3", "4", "5");
        assertThat(verify.stdout().lines().filter(line -> line.endsWith("not in the source")))
                .hasSize(7);
        eventually(() -> assertThat(mongo.read("checked").subList(0, 5)).isEqualTo(mirrored.subList(0, 5)));
        eventually(() -> assertThat(mongo.read("checked")).hasSize(6));
        awaitDocuments("vacant");
        assertVerified("checked");
    }
}
