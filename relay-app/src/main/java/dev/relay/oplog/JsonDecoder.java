package dev.relay.oplog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.relay.failure.Failure;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;

/**
 * One entry of Extended JSON as BSON values. Jackson reads the syntax, because the BSON library's reader is several
 * times slower and lets missing commas pass; {@link TypedValues} reads what is particular to Extended JSON.
 */
record JsonDecoder(ByteBuffer text, JsonParser parser) {
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Limits.JSON_BYTES)
                    .maxNameLength(Limits.JSON_BYTES)
                    .build())
            .build();

    private static final BsonString COMMAND = new BsonString("c");

    static BsonDocument entry(ByteBuffer text) throws IOException {
        BsonDocument entry = entry(text, false);
        return COMMAND.equals(entry.get("op")) ? entry(text, true) : entry;
    }

    private static BsonDocument entry(ByteBuffer text, boolean everyField) throws IOException {
        try (JsonParser parser =
                JSON.createParser(text.array(), text.arrayOffset() + text.position(), text.remaining())) {
            JsonDecoder decoder = new JsonDecoder(text, parser);
            BsonDocument entry = new BsonDocument();
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                JsonToken token = parser.nextToken();
                if (everyField || isNeededByWrites(name)) {
                    Entry.add(entry, name, decoder.value(token));
                } else {
                    parser.skipChildren();
                }
            }
            return entry;
        }
    }

    /** An insert, update or delete needs only these fields. The others are often most of its text, so they are skipped. */
    private static boolean isNeededByWrites(String name) {
        return switch (name) {
            case "op", "ns", "o", "o2", "ts" -> true;
            default -> false;
        };
    }

    private BsonValue value(JsonToken token) throws IOException {
        return switch (token) {
            case START_OBJECT -> object();
            case START_ARRAY -> array();
            case VALUE_STRING -> new BsonString(parser.getText());
            case VALUE_NUMBER_INT -> integer();
            case VALUE_NUMBER_FLOAT -> fraction();
            case VALUE_TRUE, VALUE_FALSE -> BsonBoolean.valueOf(token == JsonToken.VALUE_TRUE);
            default -> BsonNull.VALUE;
        };
    }

    private BsonValue integer() throws IOException {
        return switch (parser.getNumberType()) {
            case INT -> new BsonInt32(parser.getIntValue());
            case LONG -> new BsonInt64(parser.getLongValue());
            default -> TypedValues.longNumber(parser.getText());
        };
    }

    private BsonValue fraction() throws IOException {
        double value = parser.getDoubleValue();
        // Short of 17 digits and the ends of its range, a double keeps all that was written.
        boolean safe = parser.getTextLength() < 17 && Math.abs(value) > 1e-300 && Math.abs(value) < 1e300;
        return safe || parser.isNaN() ? new BsonDouble(value) : TypedValues.longNumber(parser.getText());
    }

    private BsonValue array() throws IOException {
        BsonArray array = new BsonArray();
        for (JsonToken token = parser.nextToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
            array.add(value(token));
        }
        return array;
    }

    private BsonValue object() throws IOException {
        long start = parser.currentTokenLocation().getByteOffset();
        BsonDocument document = new BsonDocument();
        String first = parser.nextFieldName();
        for (String name = first; name != null; name = parser.nextFieldName()) {
            if (name.indexOf(0) >= 0) {
                throw Failure.needsPerson("a field's name has a NUL in it, which MongoDB never writes");
            }
            Entry.add(document, name, value(parser.nextToken()));
        }
        if (first == null || !TypedValues.isTyped(first, document)) {
            return document;
        }
        BsonValue common = TypedValues.common(first, document);
        if (common != null) {
            return common;
        }
        int length = (int) (parser.currentLocation().getByteOffset() - start);
        return TypedValues.parse(
                first, new String(text.array(), text.arrayOffset() + text.position() + (int) start, length, UTF_8));
    }
}
