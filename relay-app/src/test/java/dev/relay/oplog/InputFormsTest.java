package dev.relay.oplog;

import static dev.relay.oplog.Oplogs.POSTGRES;
import static dev.relay.oplog.Oplogs.convert;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.SequenceInputStream;
import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** One oplog, saved in every ordinary way, gives one script. */
class InputFormsTest {
    private static final List<BsonDocument> ENTRIES =
            Stream.of("""
            {op: 'i', ns: 'shop.item', ts: Timestamp(1700000000, 1), o: {_id: ObjectId('5ca4bbcea2dd94ee58162a69'),
             text: "it's {a} \\"b\\"\\n\\u00e9\\ud83d\\ude00\\u0001", long: NumberLong('9007199254740993'), double: -1.5,
             decimal: NumberDecimal('19.90'), date: ISODate('2024-02-29T12:00:00.123Z'), bytes: BinData(0, 'AP8='),
             uuid: UUID('3b241101-e2bb-4255-8caf-4136c566a962'), regex: /[{'"]\\d/i, low: MinKey, nan: NaN,
             ref: {$ref: 'shelf', $id: 4}, tags: [1, [true, null]]}}
            """, """
            {op: 'u', ns: 'shop.item', o: {$v: 2, diff: {stags: {a: true, u0: 'x'}}}, o2: {_id: ObjectId('5ca4bbcea2dd94ee58162a69')}}
            """).map(BsonDocument::parse).toList();

    private static final String MONGOSH = """
            [
              {
                op: 'i',
                ns: 'shop.item',
                ts: Timestamp({ t: 1700000000, i: 1 }),
                o: {
                  _id: ObjectId('5ca4bbcea2dd94ee58162a69'),
                  text: `it's {a} "b"\\n` +
                    'é😀\\x01',
                  long: Long('9007199254740993'), double: -1.5, decimal: Decimal128('19.90'),
                  date: ISODate('2024-02-29T12:00:00.123Z'), bytes: Binary.createFromBase64('AP8=', 0),
                  uuid: UUID('3b241101-e2bb-4255-8caf-4136c566a962'), regex: /[{'"]\\d/i, low: MinKey(), nan: NaN,
                  ref: DBRef('shelf', 4), tags: [ 1, [ true, null ] ]
                }
              }
            ]
            [ { op: 'u', ns: 'shop.item', o: { '$v': 2, diff: { stags: { a: true, u0: 'x' } } },
                o2: { _id: new ObjectId("5ca4bbcea2dd94ee58162a69") } } ]
            """;

    @SuppressWarnings("deprecation") // STRICT is the legacy form, which old exports have.
    static Stream<Named<byte[]>> forms() throws IOException {
        String lines = json(JsonMode.RELAXED, false, "\n");
        return Stream.of(
                text("relaxed lines", lines),
                text("canonical", json(JsonMode.EXTENDED, false, "\n")),
                text("legacy", json(JsonMode.STRICT, false, "\n").replace("NaN", "{\"$numberDouble\": \"NaN\"}")),
                text("old shell", json(JsonMode.SHELL, true, "\n")),
                text("mongosh", MONGOSH),
                text("array", "[" + json(JsonMode.RELAXED, true, ",\n") + "]"),
                text("back to back", json(JsonMode.RELAXED, true, "")),
                text("numbered by comments", "/* 1 */\n" + json(JsonMode.SHELL, true, "\n// 2\n") + " // end"),
                text(
                        "Windows",
                        "\uFEFF\r\n" + json(JsonMode.RELAXED, true, "\n\n").replace("\n", "\r\n")),
                named("UTF-16LE", ("\uFEFF" + MONGOSH).getBytes(UTF_16LE)),
                named("UTF-16BE", lines.getBytes(UTF_16)),
                named("gzipped JSON", Oplogs.gzip(lines.getBytes(UTF_8))),
                named("gzipped BSON", Oplogs.gzip(Oplogs.bson(ENTRIES))));
    }

    @ParameterizedTest
    @MethodSource("forms")
    void givesTheSameSqlAsBson(byte[] file) {
        assertThat(convert(POSTGRES, file).sql()).contains("UPDATE").isEqualTo(expected());
    }

    @ParameterizedTest
    @MethodSource("modes")
    void everyKindOfValueReadsAsItDoesFromBson(JsonMode mode) {
        for (var value : RandomValues.SCALARS) {
            BsonDocument entry = Oplogs.insert("a.b", new BsonDocument("_id", new BsonString("a")).append("v", value));
            assertThat(convert(entry.toJson(
                            JsonWriterSettings.builder().outputMode(mode).build())))
                    .isEqualTo(convert(POSTGRES, Oplogs.bson(List.of(entry))));
        }
    }

    static Stream<JsonMode> modes() {
        return Stream.of(JsonMode.RELAXED, JsonMode.EXTENDED, JsonMode.SHELL);
    }

    @Test
    void joinedGzipFilesAreReadToTheEndEvenWhenThePipePauses() throws IOException {
        var pipe = new SequenceInputStream(
                new ByteArrayInputStream(Oplogs.gzip(Oplogs.bson(ENTRIES.subList(0, 1)))),
                new ByteArrayInputStream(Oplogs.gzip(Oplogs.bson(ENTRIES.subList(1, 2)))));
        ByteArrayOutputStream sql = new ByteArrayOutputStream();
        POSTGRES.convert(pipe, "pipe", sql);

        assertThat(sql.toString(UTF_8)).isEqualTo(expected());
    }

    @Test
    void aBareKeyMayHaveLettersWithMarks() {
        assertThat(convert("{op: 'i', ns: 'a.b', o: {_id: 1, आदेश: 2}}").lines())
                .contains("INSERT INTO a.b (_id, \"आदेश\") VALUES ('1', 2);");
    }

    @Test
    void bsonIsKnownEvenWhenItsLengthLooksLikeText() {
        for (int length : new int[] {'{', '[', 0x8b1f, 0xfeff, 0xfffe, 0x0a7b}) {
            BsonDocument entry = BsonDocument.parse(Oplogs.insert("{\"_id\":1,\"s\":\"\"}"));
            entry.getDocument("o").put("s", new BsonString("x".repeat(length - Oplogs.bson(List.of(entry)).length)));
            assertThat(convert(POSTGRES, Oplogs.bson(List.of(entry))).lines()).hasSize(3);
        }
    }

    @Test
    void halfOfALegacyFormIsOrdinaryData() {
        assertThat(convert(Oplogs.insert("{\"_id\":1,\"a\":{\"$type\":\"00\"},\"b\":{\"$regex\":\"x\"}}"))
                        .sql())
                .contains("(_id, \"a__$type\", \"b__$regex\") VALUES ('1', '00', 'x')");
    }

    @Test
    void anEmptyOplogGivesAnEmptyScript() {
        assertThat(List.of("", "\n", "[]", "\uFEFF"))
                .allSatisfy(file -> assertThat(convert(file).sql()).isEmpty());
    }

    private static String expected() {
        return convert(POSTGRES, Oplogs.bson(ENTRIES)).sql();
    }

    private static String json(JsonMode mode, boolean indent, String between) {
        JsonWriterSettings settings =
                JsonWriterSettings.builder().outputMode(mode).indent(indent).build();
        return ENTRIES.stream().map(entry -> entry.toJson(settings)).collect(joining(between));
    }

    private static Named<byte[]> text(String name, String content) {
        return named(name, content.getBytes(UTF_8));
    }
}
