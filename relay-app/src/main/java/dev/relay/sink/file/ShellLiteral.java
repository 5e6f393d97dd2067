package dev.relay.sink.file;

import java.time.Instant;
import java.util.Base64;
import java.util.Iterator;
import java.util.Map;
import java.util.regex.Pattern;
import org.bson.BsonBinary;
import org.bson.BsonBinarySubType;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Writes BSON as JavaScript on one line, which the Mongo shell turns back into the same bytes. */
final class ShellLiteral {
    /** JavaScript moves numbers to an object's front and takes __proto__ for its prototype. The driver reads _bsontype. */
    private static final Pattern SPECIAL_KEY = Pattern.compile("\\d+|__proto__|_bsontype");

    private static final long FIRST_ISO_DATE =
            Instant.parse("0001-01-01T00:00:00Z").toEpochMilli();
    private static final long LAST_ISO_DATE =
            Instant.parse("9999-12-31T23:59:59.999Z").toEpochMilli();

    /** JavaScript's dates end in the year 275,760. */
    private static final long LAST_DATE = 8_640_000_000_000_000L;

    private final StringBuilder out = new StringBuilder();

    private ShellLiteral() {}

    /** The value must hold no {@link FarDates}. */
    static String of(BsonValue value) {
        ShellLiteral literal = new ShellLiteral();
        literal.value(value);
        return literal.out.toString();
    }

    private void value(BsonValue value) {
        switch (value.getBsonType()) {
            case DOCUMENT -> document(value.asDocument());
            case ARRAY -> array(value.asArray().iterator());
            case STRING -> string(value.asString().getValue());
            case NULL -> out.append("null");
            case BOOLEAN -> out.append(value.asBoolean().getValue());
            case INT32 -> call("NumberInt", value.asInt32().getValue());
            case INT64 -> call("NumberLong", quoted(value.asInt64().getValue()));
            case DOUBLE -> call("Double", value.asDouble().getValue());
            case DECIMAL128 -> call("NumberDecimal", quoted(value.asDecimal128().getValue()));
            case DATE_TIME -> date(value.asDateTime().getValue());
            case BINARY -> binary(value.asBinary());
            default -> throw new IllegalStateException("no PostgreSQL value becomes " + value.getBsonType());
        }
    }

    private void document(BsonDocument document) {
        boolean map = document.keySet().stream().anyMatch(SPECIAL_KEY.asMatchPredicate());
        out.append(map ? "new Map([" : "{");
        String separator = "";
        for (Map.Entry<String, BsonValue> field : document.entrySet()) {
            out.append(separator).append(map ? "[" : "");
            string(field.getKey());
            out.append(map ? ", " : ": ");
            value(field.getValue());
            out.append(map ? "]" : "");
            separator = ", ";
        }
        out.append(map ? "])" : "}");
    }

    private void array(Iterator<BsonValue> items) {
        out.append('[');
        while (items.hasNext()) {
            value(items.next());
            out.append(items.hasNext() ? ", " : "");
        }
        out.append(']');
    }

    /** The shell reads its input as if it were typed, so nothing that ends a line or acts as a key may stand as it is. */
    private void string(String text) {
        out.append('"');
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            int point = text.codePointAt(at);
            switch (point) {
                case '"', '\\' -> out.append('\\').append((char) point);
                case '\n' -> out.append("\\n");
                case '\t' -> out.append("\\t");
                default -> {
                    if (isVisible(point)) {
                        out.appendCodePoint(point);
                    } else {
                        for (char unit : Character.toChars(point)) {
                            out.append("\\u%04x".formatted((int) unit));
                        }
                    }
                }
            }
        }
        out.append('"');
    }

    private static boolean isVisible(int point) {
        return switch (Character.getType(point)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR -> false;
            default -> true;
        };
    }

    private void date(long millis) {
        if (millis >= FIRST_ISO_DATE && millis <= LAST_ISO_DATE) {
            call("ISODate", quoted(Instant.ofEpochMilli(millis)));
        } else if (Math.abs(millis) <= LAST_DATE) {
            call("new Date", millis);
        } else {
            // The driver asks a date for nothing but this.
            call("Object.assign", "new Date(0), {getTime: () => " + millis + "}");
        }
    }

    private void binary(BsonBinary binary) {
        if (binary.getType() == BsonBinarySubType.UUID_STANDARD.getValue()) {
            call("UUID", quoted(binary.asUuid()));
        } else {
            call(
                    "BinData",
                    Byte.toUnsignedInt(binary.getType()) + ", "
                            + quoted(Base64.getEncoder().encodeToString(binary.getData())));
        }
    }

    private void call(String function, Object arguments) {
        out.append(function).append('(').append(arguments).append(')');
    }

    private static String quoted(Object plain) {
        return "\"" + plain + "\"";
    }
}
