package dev.relay.event;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bson.BsonBinaryReader;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/**
 * Ids that decoding alters, since their text is not UTF-8 or they repeat a field. The key of one has its BSON, in a
 * sub-document that MongoDB would refuse as an id.
 */
final class ExactIds {
    private static final Pattern KEY = Pattern.compile("\\{\"_id\":\\{\"\\$bson\":\"([A-Za-z0-9+/=]+)\"}}");

    private ExactIds() {}

    static String key(RawBsonDocument document) {
        BsonValue id = requireNonNull(document.get("_id"));
        boolean plain = id.isObjectId()
                || id.isNumber()
                || (id.isString() && id.asString().getValue().indexOf('\uFFFD') < 0);
        if (plain) {
            return Documents.key(id);
        }
        byte[] alone = idAlone(document);
        return DocumentDecoder.decode(new RawBsonDocument(alone)).exact()
                ? Documents.key(id)
                : Documents.key(new BsonDocument(
                        "$bson", new BsonString(Base64.getEncoder().encodeToString(alone))));
    }

    static Optional<RawBsonDocument> parse(String key) {
        Matcher exact = KEY.matcher(key);
        try {
            return exact.matches()
                    ? Optional.of(new RawBsonDocument(Base64.getDecoder().decode(exact.group(1))))
                            .filter(filter -> filter.size() == 1 && key(filter).equals(key))
                    : Optional.empty();
        } catch (RuntimeException notBson) {
            return Optional.empty();
        }
    }

    /** The BSON of a document that has this one's {@code _id} and nothing else. */
    private static byte[] idAlone(RawBsonDocument document) {
        ByteBuffer bytes = document.getByteBuffer().asNIO().slice();
        try (BsonBinaryReader reader = new BsonBinaryReader(bytes.duplicate())) {
            reader.readStartDocument();
            int start;
            String name;
            do {
                start = reader.getBsonInput().getPosition();
                reader.readBsonType();
                name = reader.readName();
                reader.skipValue();
            } while (!name.equals("_id"));
            int length = reader.getBsonInput().getPosition() - start;
            int size = Integer.BYTES + length + 1;
            return ByteBuffer.allocate(size)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(size)
                    .put(bytes.slice(start, length))
                    .array();
        }
    }
}
