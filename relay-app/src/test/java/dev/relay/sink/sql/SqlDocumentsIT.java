package dev.relay.sink.sql;

import static dev.relay.testing.OddBson.patched;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.oplog.RandomValues;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.sink.Sink;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.types.Decimal128;
import org.junit.jupiter.api.Test;

/** No document stops the mirror or loses a value. */
class SqlDocumentsIT extends Mirroring {
    @Test
    void everyValueCanBeReadBackAndNoColumnChangesItsType() {
        write(put("{_id: 'v0', n: 1, s: 'short'}"));
        // PostgreSQL would refuse to retype a column under a view.
        warehouse.run("create schema reports; create view reports.v as select _id, n, s from shop.item");
        List<BsonDocument> documents = new ArrayList<>();
        for (BsonValue value : RandomValues.SCALARS) {
            documents.add(document("v" + documents.size())
                    .append("n", value)
                    .append("s", new BsonString("long".repeat(100)))
                    .append("list", new BsonArray(List.of(value))));
        }
        documents.add(BsonDocument.parse("""
                {_id: 'shapes', m: [[1], []], a: [{x: 1}, {y: 2}, null, {}, 3], o: [ObjectId('5ca4bbcea2dd94ee58162a69')],
                 r: {$ref: 'other', $id: 5}, byday: {'2024-01-31': {n: [1]}, total: 1}, e: {}, z: [], t: '\\\\N\\t\\\\.',
                 small: 1.2345678901234568e-9, large: 1.2345678901234567e30, zero: -0.0}
                """));
        assertStored(documents);
        assertThat(warehouse.query("select _id from reports.v where n = 9007199254740993"))
                .containsExactly("v12");
        assertThat(destination.notes())
                .anyMatch(note -> note.startsWith("the field \"n\" of \"shop.item\" is split by kind in shop.item:"
                        + " number in n, boolean in n__boolean, text in n__text"))
                .contains("shop.item has had values that no column can hold. They are in its _extra column.");
    }

    @Test
    void bsonThatOnlyMongoDbReadsLosesNothing() {
        RawBsonDocument repeated = patched("{_id: 'repeated', d: [{aa: 'first', ab: 'second'}]}", "ab\0", "aa\0");
        RawBsonDocument latin1 = patched("{_id: 'cafe', s: 'cafe'}", "cafe", "caf\u00e9");
        RawBsonDocument oldBinary = patched("{_id: 'old', b: BinData(0, 'YWJj'), s: 'after'}", "\0abc", "\2abc");
        List<ChangeEvent> changes = Stream.of(
                        repeated,
                        latin1,
                        oldBinary,
                        RawBsonDocument.parse("{_id: 'sound', b: BinData(2, 'YWJj'), s: '\uFFFD'}"))
                .map(document -> Documents.whole(ChangeEvent.Op.READ, ITEM, document, new ChangeEvent.Commit(0, 0, 0)))
                .toList();

        write(sink, changes);

        assertThat(warehouse.query("select aa from shop.item__d")).containsExactly("first");
        assertThat(warehouse.query("select s from shop.item where b = 'abc' and _extra is null"))
                .containsExactlyInAnyOrder("after", "\uFFFD");
        assertThat(warehouse.query("select _extra from shop.item where _extra is not null").stream()
                        .map(extra ->
                                BsonDocument.parse(extra).getBinary("$bson").getData()))
                .containsExactlyInAnyOrder(repeated.getBackingArray(), latin1.getBackingArray());
        assertThat(Documents.json(oldBinary))
                .isEqualTo("{\"_id\":\"old\",\"b\":{\"$binary\":{\"base64\":\"YWJj\",\"subType\":\"02\"}},"
                        + "\"s\":\"after\"}");
        try (Replica replica = destination.replica(List.of()).orElseThrow()) {
            assertThat(replica.differing(changes)).isEmpty();
            assertThat(keys(replica))
                    .containsExactlyInAnyOrderElementsOf(
                            changes.stream().map(ChangeEvent::key).toList());
        }
    }

    @Test
    void theMappingCanBeQueriedAndOutlivesADrop() {
        write(put("{_id: 1, firstName: 'a', firstname: 'b', grades: [{at: {city: 'c'}}], by: {'17': [true]}}"));
        String columns = """
                select concat_ws(' ', path, kind, table_name, column_name) from relay_mirror.columns
                where database_name = 'shop' and collection_name = 'item' and table_schema = 'shop' and kind <> 'id'""";
        List<String> mapping = List.of(
                "firstName text item firstname",
                "firstname text item firstname_2",
                "grades[] position item__grades _pos1",
                "grades[].at.city text item__grades at__city",
                "by.* key item__by _key1",
                "by.* key item__by__value _key1",
                "by.*[] position item__by__value _pos2",
                "by.*[] boolean item__by__value value");
        assertThat(warehouse.query(columns)).containsExactlyInAnyOrderElementsOf(mapping);

        write(open(destination), List.of(removal("")));
        assertThat(warehouse.tables("shop")).hasSize(4);
        assertThat(warehouse.facts("shop")).isEmpty();
        write(put("{_id: 2, firstname: 'd', firstName: 'e'}"));
        assertThat(warehouse.query("select concat(firstname, firstname_2) from shop.item"))
                .containsExactly("ed");
        assertThat(warehouse.query(columns)).containsExactlyInAnyOrderElementsOf(mapping);
    }

    @Test
    void idsThatDifferInMongoDbAreDifferentRowsWhateverKindCameFirst() {
        List<BsonValue> ids = new ArrayList<>(BsonArray.parse("""
                [1, "1", "a", "A", "a ", "", "it's\\\\", "a\\u0000b", "{\\"$number\\": 1}", 1.5, {"$numberDecimal": "0.1"}, true, null,
                 {"$oid": "5ca4bbcea2dd94ee58162a69"}, "5ca4bbcea2dd94ee58162a69", {"a": 1, "b": [2.5]}, {"b": [2.5], "a": 1},
                 {"$date": "2024-02-29T23:59:59.999Z"}, {"$uuid": "3b241101-e2bb-4255-8caf-4136c566a962"},
                 {"$binary": {"base64": "AP8=", "subType": "80"}}]"""));
        ids.add(new BsonString(noise(1, 3000)));
        ids.add(new BsonString("\uD83D\uDE00".repeat(512)));
        for (int first : new int[] {0, 2, 13, 15, 17, 18, 19}) {
            TableName collection = new TableName("shop", "c" + first);
            List<ChangeEvent> changes = Stream.concat(Stream.of(ids.get(first)), ids.stream())
                    .map(id -> put(collection, new BsonDocument("_id", id)))
                    .toList();
            write(sink, changes);
            assertThat(warehouse.query("select _id from shop.c" + first)).hasSameSizeAs(ids);
            try (Replica replica = destination.replica(List.of()).orElseThrow()) {
                List<String> keys = new ArrayList<>();
                replica.keys(collection, keys::addAll);
                assertThat(keys)
                        .containsExactlyInAnyOrderElementsOf(
                                ids.stream().map(Documents::key).toList());
                assertThat(replica.differing(changes)).isEmpty();
            }
        }
        write(sink, ids.stream().map(id -> put(new BsonDocument("_id", id))).toList());
        write(put("{_id: 1.0}"), put("{_id: {$numberDecimal: '1.50'}}"));
        write(sink, ids.stream().map(Mirroring::delete).toList());
        assertThat(warehouse.query("select _id from shop.item")).isEmpty();
    }

    @Test
    void anObjectIdIsHexBesideIdsOfOtherKinds() {
        String hex = "5ca4bbcea2dd94ee58162a69";
        List<ChangeEvent> changes = Stream.of("'a'", "ObjectId('" + hex + "')", "'" + hex + "'", "1")
                .map(id -> put("{_id: " + id + "}"))
                .toList();

        changes.forEach(change -> write(open(destination), List.of(change)));
        write(sink, changes);

        assertThat(warehouse.query("select _id from shop.item"))
                .containsExactlyInAnyOrder("a", hex, "{\"$text\": \"" + hex + "\"}", "{\"$number\": 1}");
        try (Replica replica = destination.replica(List.of()).orElseThrow()) {
            assertThat(keys(replica))
                    .containsExactlyInAnyOrderElementsOf(
                            changes.stream().map(ChangeEvent::key).toList());
        }
    }

    @Test
    void theFullestRowsFitAndTheRestGoesToExtra() {
        List<IntFunction<BsonValue>> fillings = List.of(
                field -> new BsonString(noise(field, 23)),
                field -> new BsonString(noise(field, 40)),
                field -> new BsonString(noise(field, 300)));
        List<BsonDocument> documents = new ArrayList<>();
        for (IntFunction<BsonValue> filling : fillings) {
            BsonDocument wide = new BsonDocument();
            BsonDocument numbers = new BsonDocument();
            for (int field = 0; field < 1700; field++) {
                wide.put("f" + field + "x", filling.apply(field));
                numbers.put(
                        "n" + field + "x", new BsonDecimal128(Decimal128.parse("123456789012345678.9012345678901234")));
            }
            BsonDocument document = document(documents.size() + "\uD83D\uDE00".repeat(511));
            document.putAll(wide);
            documents.add(document.append("child", new BsonArray(List.of(numbers))));
        }
        assertStored(documents);
    }

    @Test
    void awkwardNamesAreOnlyNames() {
        List<String> names = List.of(
                "select",
                "a b",
                "it's",
                "q\"`?:x<y>",
                "%s",
                "x".repeat(200),
                "x".repeat(201),
                "é",
                "e",
                "_id2",
                "xmin");
        BsonDocument document = document("a");
        names.forEach(name -> document.put(name, new BsonString(name)));
        List<ChangeEvent> changes = Stream.of(
                        new TableName("My-Db", "Order"),
                        new TableName("My-Db", "order"),
                        new TableName("My-Db", "q\"`?:x<y>.%s"),
                        new TableName("My-Db", "\u4e16".repeat(70)),
                        new TableName("relay_mirror", "columns"))
                .map(collection -> put(collection, document))
                .toList();
        write(sink, changes);
        write(open(destination), changes);
        assertThat(warehouse.tables("my-db")).hasSize(4).contains("order", "order_2");
        assertThat(warehouse.query(
                        "select xmin%s from relay_mirror_2.columns".formatted(warehouse.isPostgres() ? "_2" : "")))
                .containsExactly("xmin");
        try (Replica replica = destination.replica(List.of()).orElseThrow()) {
            changes.forEach(
                    change -> assertThat(replica.differing(List.of(change))).isEmpty());
        }
    }

    @Test
    void documentsNearMongoDbsLimitArrive() {
        byte[] zeros = new byte[9 << 20];
        assertStored(List.of(
                document("text")
                        .append("s", new BsonString("\\'é".repeat(15 << 18)))
                        .append(
                                "n",
                                BsonDocument.parse("{d: 1.5e-7, t: ISODate('2024-01-31T01:02:03.004Z'), b: true}")),
                document("bytes").append("b", new BsonBinary(zeros)),
                document("array")
                        .append(
                                "a",
                                new BsonArray(IntStream.range(0, 20_000)
                                        .mapToObj(BsonInt32::new)
                                        .toList()))));
    }

    @Test
    void valuesOverMySqlsPacketArriveWhole() {
        // Each NUL takes six characters in _extra, which so passes the default limit.
        BsonDocument huge = document("huge").append("s", new BsonString("\0".repeat(3 << 20)));
        assertStored(List.of(document("a"), huge));
        if (warehouse.isPostgres()) {
            return;
        }

        BsonDocument large = document("huge")
                .append("s", new BsonString("\\N\t\n\u4e16".repeat(200_000)))
                .append(
                        "b",
                        new BsonBinary(noise(1, 1_100_000)
                                .replace('0', '\n')
                                .replace('1', '\0')
                                .getBytes(ISO_8859_1)));
        try {
            warehouse.run("set global max_allowed_packet = 1048576");
            Sink limited = open(destination);
            write(limited, List.of(put(large)));
            assertHolds(List.of(document("a"), large));
            assertThat(warehouse.query("select id from relay_mirror.large_values"))
                    .isEmpty();

            warehouse.run("set global local_infile = off");
            assertThat(rejected(limited, List.of(put(large))).values())
                    .singleElement()
                    .asString()
                    .contains("max_allowed_packet is 1048576. Turn local_infile on");
        } finally {
            warehouse.run("set global max_allowed_packet = default, global local_infile = default");
        }
    }

    @Test
    void extraGrowsNoFasterThanTheDocument() {
        BsonDocument fields = new BsonDocument();
        for (int field = 0; field < 2000; field++) {
            fields.put(
                    "f" + field + "x",
                    field % 2 == 0 ? new BsonString("\0") : BsonDocument.parse("{a: {b: '\\u0000'}, c: '\\u0000'}"));
        }
        String name = "n".repeat(1000);
        BsonDocument document = document("a")
                .append("first", new BsonString("\0"))
                .append(name, fields)
                .append("last", new BsonString("\0"));

        assertStored(List.of(document));

        String extra = warehouse.query("select _extra from shop.item").get(0);
        assertThat(extra)
                .containsOnlyOnce(name)
                .hasSizeLessThan(document.toJson().length() * 5 / 4);
    }

    @Test
    void verifyFindsDamageInAnyTableAndItsRepairsMendIt() {
        List<BsonDocument> documents = Stream.of("a", "b", "c", "d", "e", "f", "g")
                .map(id -> BsonDocument.parse(
                        "{_id: '" + id + "', n: 1, tags: ['x', 'y'], at: ISODate('2024-01-31T00:00:00Z')}"))
                .toList();
        List<ChangeEvent> source = documents.stream().map(Mirroring::put).toList();
        try (Replica replica = destination.replica(List.of()).orElseThrow()) {
            assertThat(replica.differing(source)).hasSize(7);
            assertThat(keys(replica)).isEmpty();
            assertThat(warehouse.tables("shop")).isEmpty();
            write(sink, source);
            warehouse.run("""
                    update shop.item set n = 1.000000000000000000001 where _id = 'a';
                    update shop.item set at = at + interval '1' second where _id = 'b';
                    delete from shop.item__tags where _id = 'c' and _pos1 = 1;
                    update shop.item__tags set value = case value when 'x' then 'y' else 'x' end where _id = 'd';
                    insert into shop.item__tags values ('e', 2, null), ('orphan', 0, 'x');
                    delete from shop.item where _id = 'f';
                    insert into shop.item (_id) values ('{"$nonsense'), ('{"$json": [1]}')""");
            assertThat(replica.differing(source))
                    .containsExactlyInAnyOrderElementsOf(
                            source.subList(0, 6).stream().map(ChangeEvent::key).toList());
            List<String> strangers = new ArrayList<>(keys(replica));
            strangers.removeAll(source.stream().map(ChangeEvent::key).toList());
            assertThat(strangers).hasSize(3).contains("{\"_id\":\"orphan\"}");
            assertThat(replica.held(
                            ITEM,
                            Stream.concat(strangers.stream(), Stream.of("{\"_id\":\"z\"}"))
                                    .toList()))
                    .containsExactlyInAnyOrderElementsOf(strangers);
            write(sink, strangers.stream().map(Mirroring::removal).toList());
        }
        assertStored(documents);
    }
}
