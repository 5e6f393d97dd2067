package dev.relay.oplog;

import dev.relay.documents.ExtendedJson;
import dev.relay.failure.Failure;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.OffsetDateTime;
import java.util.Set;
import java.util.regex.Pattern;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonObjectId;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/** The objects that stand for BSON types in Extended JSON, such as <code>{"$oid": "…"}</code>. */
final class TypedValues {
    private static final Set<String> MARKERS =
            Set.of(("$oid $date $timestamp $numberInt $numberLong $numberDouble $numberDecimal $binary $uuid $symbol"
                            + " $regularExpression $code $dbPointer $minKey $maxKey $undefined")
                    .split(" "));

    /** The old tools write an offset as +0100. */
    private static final Pattern BARE_OFFSET = Pattern.compile("(?<=[+-]\\d\\d)(?=\\d\\d$)");

    private static final int DOUBLE_DIGITS = 17;

    private TypedValues() {}

    /** Alone, the halves of the legacy forms are data: .NET serialisers write {@code $type} in every object. */
    static boolean isTyped(String firstName, BsonDocument object) {
        if (!firstName.startsWith("$")) {
            return false;
        }
        return switch (firstName) {
            case "$type" -> object.containsKey("$binary");
            case "$regex", "$options" -> object.isString("$regex") && object.isString("$options");
            default -> MARKERS.contains(firstName);
        };
    }

    /** The types that fill every oplog, without a second pass over their text. Null for the others. */
    static @Nullable BsonValue common(String marker, BsonDocument object) {
        BsonValue inner = object.get(marker);
        if (inner == null || object.size() > 1) {
            return null;
        }
        try {
            return switch (marker) {
                case "$oid" -> new BsonObjectId(new ObjectId(inner.asString().getValue()));
                case "$numberInt" -> inner.isString() ? new BsonInt32(Integer.parseInt(text(inner))) : inner.asInt32();
                case "$numberLong" -> new BsonInt64(inner.isString() ? Long.parseLong(text(inner)) : whole(inner));
                case "$numberDouble" -> new BsonDouble(Double.parseDouble(text(inner)));
                case "$date" -> new BsonDateTime(inner.isString() ? epochMillis(text(inner)) : whole(inner));
                // The library reads the two halves as signed, and so refuses those past 2^31.
                case "$timestamp" -> new BsonTimestamp(half(inner.asDocument(), "t"), half(inner.asDocument(), "i"));
                default -> null;
            };
        } catch (RuntimeException malformed) {
            throw malformed(marker);
        }
    }

    /** Any form, relaxed, canonical or legacy, by the BSON library's reader. */
    static BsonValue parse(String marker, String json) {
        try {
            return ExtendedJson.parse(json);
        } catch (RuntimeException malformed) {
            throw malformed(marker);
        }
    }

    /** A plain number is a double, unless it has digits or a size that a double would lose. */
    static BsonValue longNumber(String text) {
        double value = Double.parseDouble(text);
        boolean inRange = Math.abs(value) >= Double.MIN_NORMAL && Double.isFinite(value);
        if (inRange && text.chars().filter(Character::isDigit).count() <= DOUBLE_DIGITS) {
            return new BsonDouble(value);
        }
        try {
            BigDecimal written = new BigDecimal(text).stripTrailingZeros();
            // Some exporters print a double with more digits than it needs.
            boolean isDouble = Double.isFinite(value)
                    && (written.signum() == 0
                            || (value != 0 && written.precision() <= DOUBLE_DIGITS)
                            || new BigDecimal(value)
                                            .round(new MathContext(written.precision()))
                                            .compareTo(written)
                                    == 0);
            return isDouble ? new BsonDouble(value) : new BsonDecimal128(new Decimal128(written));
        } catch (NumberFormatException | ArithmeticException tooLong) {
            throw Failure.needsPerson(
                    "a number is too long or too large for any of MongoDB's types. Write it as a string");
        }
    }

    private static long epochMillis(String text) {
        String iso = text.endsWith("Z") ? text : BARE_OFFSET.matcher(text).replaceFirst(":");
        return OffsetDateTime.parse(iso.length() == "2000-01-01".length() ? iso + "T00:00Z" : iso)
                .toInstant()
                .toEpochMilli();
    }

    private static int half(BsonDocument timestamp, String name) {
        long value = whole(timestamp.getNumber(name));
        if (value < Integer.MIN_VALUE || value >= 1L << Integer.SIZE) {
            throw new IllegalArgumentException("more than 32 bits");
        }
        return (int) value;
    }

    private static long whole(BsonValue number) {
        return number.isInt32() ? number.asInt32().getValue() : number.asInt64().getValue();
    }

    private static String text(BsonValue string) {
        return string.asString().getValue();
    }

    private static Failure malformed(String marker) {
        return Failure.needsPerson("a " + marker + " value is not valid Extended JSON");
    }
}
