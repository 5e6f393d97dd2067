package dev.relay.documents;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/**
 * An {@code _id} as text. Ids that differ in MongoDB have different texts. An id is written plainly if it is of the
 * kind that {@link CollectionMapping#id} chooses, and otherwise tagged, as in <code>{"$number": 1}</code>.
 *
 * @param digest the id is too long for a key, so the text is its hash and the id itself goes to {@code _extra}
 */
public record RowId(String text, boolean digest) {
    private static final String TAG = "{\"$";
    private static final Pattern OBJECT_ID = Pattern.compile("[0-9a-f]{24}");

    /** Whether an {@code _id} column's text is a digest, going by its form. */
    public static boolean isDigest(String text) {
        return text.startsWith(TAG + "sha256");
    }

    static String kindOf(BsonValue id) {
        return ValueKind.of(id).name();
    }

    /** Whether its plain text is that of some ObjectId. */
    static boolean looksLikeObjectId(BsonValue id) {
        return switch (id.getBsonType()) {
            case OBJECT_ID -> true;
            case STRING, SYMBOL, BINARY -> looksLikeObjectId(plain(normalise(id)));
            default -> false;
        };
    }

    static boolean looksLikeObjectId(String text) {
        return text.length() == 24 && OBJECT_ID.matcher(text).matches();
    }

    static RowId of(BsonValue id, String plainKind) {
        BsonValue normal = normalise(id);
        String kind = kindOf(id);
        String text = plain(normal);
        if (!kind.equals(plainKind) || text.startsWith(TAG) || !Texts.isStorable(text)) {
            text = TAG + kind + "\": " + ExtendedJson.of(normal) + "}";
        }
        if (Texts.isLongerThan(text, ColumnType.LONG_ID_LENGTH)) {
            return new RowId(TAG + "sha256\": \"" + Texts.sha256(text) + "\"}", true);
        }
        return new RowId(text, false);
    }

    /** The only id that could be written as this text, which is not a digest. */
    static Optional<BsonValue> parse(String text, String plainKind) {
        try {
            return Optional.of(
                    text.startsWith(TAG)
                            ? ExtendedJson.parse(text.substring(text.indexOf(':') + 1, text.length() - 1))
                            : parsePlain(text, plainKind));
        } catch (RuntimeException notAnId) {
            return Optional.empty();
        }
    }

    private static BsonValue parsePlain(String text, String kind) {
        if (kind.startsWith("binary")) {
            return text.contains("-")
                    ? new BsonBinary(UUID.fromString(text))
                    : new BsonBinary(
                            (byte) Integer.parseInt(kind.replace("binary", "0")),
                            HexFormat.of().parseHex(text));
        }
        return switch (kind) {
            case "text" -> new BsonString(text);
            case "objectid" -> new BsonObjectId(new ObjectId(text));
            case "date" -> new BsonDateTime(Instant.parse(text).toEpochMilli());
            default -> ExtendedJson.parse(text);
        };
    }

    private static String plain(BsonValue id) {
        return switch (id.getBsonType()) {
            case STRING -> id.asString().getValue();
            case OBJECT_ID -> id.asObjectId().getValue().toHexString();
            case DATE_TIME -> Instant.ofEpochMilli(id.asDateTime().getValue()).toString();
            case BINARY ->
                id.asBinary().getType() == 4 && id.asBinary().getData().length == 16
                        ? id.asBinary().asUuid().toString()
                        : HexFormat.of().formatHex(id.asBinary().getData());
            default -> ExtendedJson.of(id);
        };
    }

    /** MongoDB takes 1, 1.0 and NumberLong(1) for the same id, and JSON exports turn one into another. */
    private static BsonValue normalise(BsonValue id) {
        return switch (id.getBsonType()) {
            case SYMBOL -> new BsonString(Texts.of(id));
            case DOUBLE, DECIMAL128 -> Numbers.isFinite(id) ? normaliseNumber(id) : id;
            case ARRAY ->
                new BsonArray(id.asArray().stream().map(RowId::normalise).toList());
            case DOCUMENT -> {
                BsonDocument copy = new BsonDocument();
                id.asDocument().forEach((name, value) -> copy.put(name, normalise(value)));
                yield copy;
            }
            default -> id;
        };
    }

    private static BsonValue normaliseNumber(BsonValue id) {
        BigDecimal exact = id.isDouble() ? new BigDecimal(id.asDouble().getValue()) : Numbers.decimal(id);
        BigDecimal stripped = exact.stripTrailingZeros();
        if (stripped.scale() <= 0 && stripped.toBigInteger().bitLength() < Long.SIZE) {
            return new BsonInt64(stripped.longValue());
        }
        return id.isDouble() ? id : new BsonDecimal128(new Decimal128(stripped));
    }
}
