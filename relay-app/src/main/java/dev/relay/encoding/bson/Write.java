package dev.relay.encoding.bson;

import java.util.List;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonReader;
import org.bson.BsonString;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;

/**
 * What one event does to a collection.
 *
 * @param id null for TRUNCATE and ERASE
 * @param document starts with {@code _id}; of no use for DELETE, and a filter for TRUNCATE. Any of its names may have a dot or start with
 *     {@code $}.
 * @param formerId null but for MOVE
 */
public record Write(Kind kind, String collection, BsonValue id, BsonDocument document, BsonValue formerId) {
    public static final String ID = "_id";

    /** How the document is used. */
    public enum Kind {
        /** It is put in place of the one with its id, or added. */
        REPLACE,
        /** Its fields are set in the one with its id. If there is none, nothing is: it lacks the unchanged values. */
        PATCH,
        /** Its fields are set in a copy of the one with the former id. A DELETE of that one follows. */
        MOVE,
        DELETE,
        TRUNCATE,
        /** All documents that have its fields and values are deleted. Only logs have this. */
        ERASE
    }

    public static Write of(Kind kind, String collection, BsonValue id, BsonDocument document) {
        return new Write(kind, collection, id, document, BsonNull.VALUE);
    }

    /** For reading more than once: a packed document is decoded afresh at each look. */
    public Write unpacked() {
        return document instanceof RawBsonDocument raw
                ? new Write(kind, collection, id, raw.decode(new BsonDocumentCodec()), formerId)
                : this;
    }

    public BsonDocument filter() {
        return new BsonDocument(ID, id);
    }

    /** Whether a name starts with {@code $}, which {@code replaceOne} refuses and {@link #pipeline} does not. */
    public boolean needsPipeline() {
        try (BsonReader names = document.asBsonReader()) {
            for (names.readStartDocument(); names.readBsonType() != BsonType.END_OF_DOCUMENT; names.skipValue()) {
                if (names.readName().startsWith("$")) {
                    return true;
                }
            }
        }
        return kind != Kind.REPLACE;
    }

    /** A REPLACE or a PATCH as the stages of an update, in which no name or value can be taken for an operator or a path. */
    public List<BsonDocument> pipeline() {
        BsonDocument literal = new BsonDocument("$literal", document);
        return List.of(new BsonDocument(
                "$replaceWith",
                kind == Kind.REPLACE
                        ? literal
                        : new BsonDocument(
                                "$mergeObjects", new BsonArray(List.of(new BsonString("$$ROOT"), literal)))));
    }
}
