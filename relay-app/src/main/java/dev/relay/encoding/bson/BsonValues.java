package dev.relay.encoding.bson;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EnrichedField;
import dev.relay.postgres.Moments;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/**
 * Turns the JSON that {@code to_jsonb} gives into BSON, by each column's type. A value that does not fit its type was
 * staged before the type changed, and stays what it is in JSON. Throws {@link Unwritable}.
 *
 * @param textTimestamps dates and timestamps stay ISO text
 * @param forKeys so does whatever BSON would round: values that differ in PostgreSQL must make different ids
 */
record BsonValues(boolean textTimestamps, boolean forKeys) {
    /** What a server stores at most. It rejects a deeper request as a whole. */
    private static final int MAX_DEPTH = 180;

    private static final int DECIMAL_DIGITS = 34;

    /** Longer text is no Decimal128, even padded with all the zeros that a numeric can have, and is slow to parse. */
    private static final int MAX_NUMBER_LENGTH = 25_000;

    private static final long BIGINT = 20;

    /** A JSON object whose members have these types. Any other member is read as {@code json}. */
    BsonDocument row(byte[] json, Map<String, PgType> types) {
        return read(json, null, types).asDocument();
    }

    /** The new row's columns, then its enriched fields. */
    BsonDocument row(ChangeEvent event, Map<String, PgType> types) {
        BsonDocument row = row(requireNonNull(event.after()).json(), types);
        for (EnrichedField member : event.fields()) {
            EnrichedField.Slot slot = member.slot();
            row.put(slot.name(), read(member.json(), slot.type(), slot.fields()));
        }
        return row;
    }

    BsonValue read(byte[] json, @Nullable PgType type, Map<String, PgType> fields) {
        try (JsonParser parser = PgJson.FACTORY.createParser(json)) {
            parser.nextToken();
            return value(parser, innermost(type), fields, 1);
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    /** The JSON shows where the arrays are, so only the elements' type counts. */
    static @Nullable PgType innermost(@Nullable PgType type) {
        return type == null || type.element() == null ? type : innermost(type.element());
    }

    private BsonValue value(JsonParser parser, @Nullable PgType type, Map<String, PgType> fields, int depth)
            throws IOException {
        if (depth > MAX_DEPTH && parser.currentToken().isStructStart()) {
            throw new Unwritable("the document is nested too deep: MongoDB stores " + MAX_DEPTH + " levels");
        }
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                Map<String, PgType> members = type == null || type.shape() == null ? fields : members(type.shape());
                BsonDocument object = new BsonDocument();
                for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                    if (name.indexOf('\0') >= 0) {
                        throw new Unwritable("a JSON key has the character U+0000, which BSON allows in no name");
                    }
                    parser.nextToken();
                    object.put(unicode(name), value(parser, innermost(members.get(name)), Map.of(), depth + 1));
                }
                yield object;
            }
            case START_ARRAY -> {
                BsonArray array = new BsonArray();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    array.add(value(parser, type, fields, depth + 1));
                }
                yield array;
            }
            case VALUE_STRING -> string(parser.getText(), type == null ? PgType.Kind.JSON : type.kind());
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> number(parser, type);
            case VALUE_TRUE -> BsonBoolean.TRUE;
            case VALUE_FALSE -> BsonBoolean.FALSE;
            default -> BsonNull.VALUE;
        };
    }

    private static Map<String, PgType> members(PgType.Shape shape) {
        return shape.fields().stream().collect(Collectors.toMap(PgType.Field::name, PgType.Field::type));
    }

    private BsonValue number(JsonParser parser, @Nullable PgType type) throws IOException {
        PgType.Kind kind = type == null ? PgType.Kind.JSON : type.kind();
        if (kind == PgType.Kind.FLOAT) {
            return new BsonDouble(Double.parseDouble(parser.getText()));
        }
        if (kind == PgType.Kind.NUMERIC
                || parser.currentToken() == JsonToken.VALUE_NUMBER_FLOAT
                || parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER) {
            return decimal(parser.getText());
        }
        long value = parser.getLongValue();
        return value != (int) value || (type != null && type.oid() == BIGINT)
                ? new BsonInt64(value)
                : new BsonInt32((int) value);
    }

    private BsonValue decimal(String text) {
        try {
            BigDecimal exact = text.length() > MAX_NUMBER_LENGTH ? null : new BigDecimal(text);
            return exact == null || (forKeys && (exact.precision() > DECIMAL_DIGITS || text.length() > 100))
                    ? new BsonString(text)
                    : new BsonDecimal128(new Decimal128(exact));
        } catch (NumberFormatException | ArithmeticException wouldBeRounded) {
            return new BsonString(text);
        }
    }

    private BsonValue string(String text, PgType.Kind kind) {
        return switch (kind) {
            case JSON -> new BsonString(unicode(text));
            case NUMERIC -> isNotFinite(text) ? new BsonDecimal128(Decimal128.parse(text)) : new BsonString(text);
            case FLOAT -> isNotFinite(text) ? new BsonDouble(Double.parseDouble(text)) : new BsonString(text);
            case DATE, TIMESTAMP, TIMESTAMPTZ -> moment(text);
            case BYTEA -> new BsonBinary(PgText.bytes(text));
            case UUID -> uuid(text);
            default -> new BsonString(text);
        };
    }

    private static boolean isNotFinite(String text) {
        return text.equals("NaN") || text.equals("Infinity") || text.equals("-Infinity");
    }

    private BsonValue moment(String text) {
        Instant moment = textTimestamps ? null : Moments.parse(text);
        return moment == null || (forKeys && !moment.equals(moment.truncatedTo(ChronoUnit.MILLIS)))
                ? new BsonString(text)
                : new BsonDateTime(moment.toEpochMilli());
    }

    private static BsonValue uuid(String text) {
        try {
            return text.length() == 36 ? new BsonBinary(UUID.fromString(text)) : new BsonString(text);
        } catch (IllegalArgumentException other) {
            return new BsonString(text);
        }
    }

    /** The type {@code json} takes half a surrogate pair as an escape, and UTF-8 has no such thing. */
    private static String unicode(String text) {
        for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
            if (Character.isSurrogate(text.charAt(at)) && Character.isBmpCodePoint(text.codePointAt(at))) {
                throw new Unwritable("a JSON string has half a surrogate pair, which BSON cannot hold");
            }
        }
        return text;
    }
}
