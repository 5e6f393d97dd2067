package dev.relay.event;

import static java.util.Objects.requireNonNull;

import dev.relay.postgres.TableName;
import java.math.BigDecimal;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.bson.BSONException;
import org.bson.BsonArray;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;
import org.bson.BsonSerializationException;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.bson.json.JsonParseException;
import org.bson.types.Decimal128;

/**
 * A {@code mongodb} source's changes, to and from BSON. The table is the database and the collection, and a drop is a
 * TRUNCATE. {@code after} is always the whole document.
 */
public final class Documents {
    private Documents() {}

    /** A READ, CREATE or UPDATE. */
    public static ChangeEvent whole(
            ChangeEvent.Op op, TableName collection, RawBsonDocument document, ChangeEvent.Commit commit) {
        return change(op, collection, keyOf(document), document, commit);
    }

    /** A delete by key or, with an empty key, a drop. */
    public static ChangeEvent removal(TableName collection, String key, ChangeEvent.Commit commit) {
        return ChangeEvent.removal(TableSchema.ofCollection(collection), key, commit);
    }

    /** The collection's full list of indexes, each as {@code listIndexes} gives it. */
    public static ChangeEvent indexes(TableName collection, List<BsonDocument> indexes, ChangeEvent.Commit commit) {
        RawBsonDocument list =
                new RawBsonDocument(new BsonDocument("indexes", new BsonArray(indexes)), new BsonDocumentCodec());
        return change(ChangeEvent.Op.INDEXES, collection, "", list, commit);
    }

    /** Of an INDEXES. */
    public static List<BsonDocument> indexes(ChangeEvent change) {
        return document(change).getArray("indexes").stream()
                .map(BsonValue::asDocument)
                .toList();
    }

    /** Of a READ, CREATE or UPDATE. It is not parsed: each {@code get} scans it. */
    public static RawBsonDocument document(ChangeEvent change) {
        return new RawBsonDocument(bson(change));
    }

    /** The bytes of {@link #document}. */
    public static byte[] bson(ChangeEvent change) {
        return ((BsonRow) requireNonNull(change.after())).bson();
    }

    private static ChangeEvent change(
            ChangeEvent.Op op, TableName collection, String key, RawBsonDocument document, ChangeEvent.Commit commit) {
        TableSchema schema = TableSchema.ofCollection(collection);
        byte[] base64 =
                Base64.getEncoder().encode(document.getByteBuffer().asNIO()).array();
        return ChangeEvent.of(op, schema, key, null, new BsonRow(schema, base64), commit);
    }

    /** <code>{"_id":…}</code> in relaxed Extended JSON. Ids have one key if MongoDB, with no collation, holds them equal. */
    public static String key(BsonValue id) {
        return id.isObjectId()
                ? "{\"_id\":{\"$oid\":\"" + id.asObjectId().getValue().toHexString() + "\"}}"
                : json(new BsonDocument("_id", normalise(id)));
    }

    /** The key of a document's {@code _id}, also of one that only its bytes can tell from another. */
    public static String keyOf(RawBsonDocument document) {
        return ExactIds.key(document);
    }

    /** A filter for the id, if the key is of one that {@link #id} can only stand in for. */
    public static Optional<RawBsonDocument> exactId(String key) {
        return ExactIds.parse(key);
    }

    /** An id that MongoDB holds equal to the key's, though a number may have another type. Empty if the text is no key. */
    public static Optional<BsonValue> id(String key) {
        try {
            return Optional.ofNullable(BsonDocument.parse(key).get("_id"));
        } catch (JsonParseException | BSONException | IllegalArgumentException notJson) {
            return Optional.empty();
        }
    }

    /** Relaxed Extended JSON, without the spaces that the library puts between members. */
    public static String json(BsonDocument document) {
        String spaced = spacedJson(document);
        StringBuilder compact = new StringBuilder(spaced.length());
        boolean quoted = false;
        for (int index = 0; index < spaced.length(); index++) {
            char next = spaced.charAt(index);
            quoted ^= next == '"';
            if (next == '\\') {
                compact.append(next).append(spaced.charAt(++index));
            } else if (quoted || next != ' ') {
                compact.append(next);
            }
        }
        return compact.toString();
    }

    private static String spacedJson(BsonDocument document) {
        try {
            return document.toJson();
        } catch (BsonSerializationException oldBinary) {
            return DocumentDecoder.decode((RawBsonDocument) document).document().toJson();
        }
    }

    private static BsonValue normalise(BsonValue id) {
        return switch (id.getBsonType()) {
            case SYMBOL -> new BsonString(id.asSymbol().getSymbol());
            case DOUBLE -> {
                double value = id.asDouble().getValue();
                yield Double.isFinite(value) ? number(new BigDecimal(value)) : id;
            }
            case DECIMAL128 -> {
                Decimal128 value = id.asDecimal128().getValue();
                yield value.isFinite() ? number(new BigDecimal(value.toString())) : new BsonDouble(value.doubleValue());
            }
            case ARRAY ->
                new BsonArray(id.asArray().stream().map(Documents::normalise).toList());
            case DOCUMENT -> {
                BsonDocument copy = new BsonDocument();
                id.asDocument().forEach((name, value) -> copy.put(name, normalise(value)));
                yield copy;
            }
            default -> id;
        };
    }

    /** In the first of long, double and decimal that holds it exactly. */
    private static BsonValue number(BigDecimal exact) {
        if (BigDecimal.valueOf(exact.longValue()).compareTo(exact) == 0) {
            return new BsonInt64(exact.longValue());
        }
        double nearest = exact.doubleValue();
        return Double.isFinite(nearest) && new BigDecimal(nearest).compareTo(exact) == 0
                ? new BsonDouble(nearest)
                : new BsonDecimal128(new Decimal128(exact.stripTrailingZeros()));
    }
}
