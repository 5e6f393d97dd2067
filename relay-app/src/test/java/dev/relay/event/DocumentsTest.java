package dev.relay.event;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.TableName;
import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;

class DocumentsTest {
    private static final TableName COLLECTION = new TableName("d", "c");
    private static final ChangeEvent.Commit COMMIT = new ChangeEvent.Commit(0, 0, 0);

    /** Each line is a key, then ids that MongoDB holds equal. */
    private static final String EQUAL_IDS = """
            {"_id":1} | 1 | NumberLong(1) | 1.0 | NumberDecimal("1.00")
            {"_id":0} | 0 | -0.0 | NumberDecimal("-0E+10")
            {"_id":0.5} | 0.5 | NumberDecimal("0.50")
            {"_id":0.1} | 0.1
            {"_id":{"$numberDecimal":"0.1"}} | NumberDecimal("0.10")
            {"_id":{"$numberDecimal":"1E+6000"}} | NumberDecimal("10E+5999")
            {"_id":9007199254740993} | NumberLong("9007199254740993") | NumberDecimal("9007199254740993")
            {"_id":9.223372036854776E+18} | 9223372036854775808.0 | NumberDecimal("9223372036854775808")
            {"_id":{"$numberDouble":"NaN"}} | NaN | NumberDecimal("NaN")
            {"_id":{"$numberDouble":"-Infinity"}} | -Infinity | NumberDecimal("-Infinity")
            {"_id":"1"} | "1" | {"$symbol": "1"}
            {"_id":"a \\" \\\\ \\u0000"} | "a \\" \\\\ \\u0000"
            {"_id":null} | null
            {"_id":{"a":1,"b":[2]}} | {a: 1.0, b: [NumberLong(2)]}
            {"_id":{"b":[2],"a":1}} | {b: [2], a: 1}
            {"_id":{"$oid":"0123456789abcdef01234567"}} | ObjectId("0123456789abcdef01234567")
            {"_id":{"$date":{"$numberLong":"-1"}}} | {"$date": -1}
            """;

    @Test
    void equalIdsShareAKeyThatLeadsBackToThem() {
        assertThat(EQUAL_IDS.lines()).allSatisfy(line -> {
            String key = line.substring(0, line.indexOf(" | "));
            assertThat(Stream.of(line.split(" \\| ", -1)).skip(1).map(id -> Documents.key(value(id))))
                    .containsOnly(key);
            assertThat(Documents.id(key).map(Documents::key)).contains(key);
        });
    }

    @Test
    void textThatIsNoKeyHasNoId() {
        assertThat(List.of("", "abc", "[1]", "{}", "{\"_id\":{\"$oid\":\"x\"}}", "{\"_id\":"))
                .allSatisfy(text -> assertThat(Documents.id(text)).isEmpty());
    }

    @Test
    void aDocumentCutFromALargerOneKeepsItsTypes() {
        String json = "{a: NumberLong(1), _id: 2.0, b: NumberDecimal('1.10')}";
        RawBsonDocument inner = (RawBsonDocument)
                RawBsonDocument.parse("{x: 1, d: " + json + ", y: 2}").getDocument("d");

        ChangeEvent change = Documents.whole(ChangeEvent.Op.READ, COLLECTION, inner, COMMIT);

        assertThat(change.key()).isEqualTo("{\"_id\":2}");
        assertThat(Documents.document(change)).isEqualTo(BsonDocument.parse(json));
    }

    @Test
    void indexesAreABarrier() {
        List<BsonDocument> indexes = List.of(BsonDocument.parse("{name: 'a_1', key: {a: 1}}"));

        ChangeEvent change = Documents.indexes(COLLECTION, indexes, COMMIT);

        assertThat(change.isBarrier()).isTrue();
        assertThat(Documents.indexes(change)).isEqualTo(indexes);
    }

    private static BsonValue value(String json) {
        return BsonDocument.parse("{v: " + json + "}").get("v");
    }
}
