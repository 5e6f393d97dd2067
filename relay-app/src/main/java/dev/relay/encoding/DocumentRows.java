package dev.relay.encoding;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Flattener;
import dev.relay.documents.Namespace;
import dev.relay.documents.SqlRow;
import dev.relay.event.ChangeEvent;
import dev.relay.event.DocumentDecoder;
import dev.relay.event.Documents;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.function.Consumer;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.ObjectId;

/** Changes to documents, in the mapper's terms. */
public final class DocumentRows {
    private static final String OBJECT_ID = "{\"_id\":{\"$oid\":\"";

    private static final String TEXT_ID = "{\"_id\":\"";

    private DocumentRows() {}

    public static Namespace namespace(TableName collection) {
        return new Namespace(collection.schema(), collection.name());
    }

    /** What the {@code _id} column has for a key. */
    public static String rowId(CollectionMapping collection, String key) {
        BsonValue id = id(key);
        return id.isArray()
                ? id.asArray().get(0).asString().getValue()
                : collection.id(id).text();
    }

    /** A key for a row whose {@code _id} stands for no document. MongoDB allows no array as an id. */
    public static String strangerKey(String rowId) {
        return Documents.key(new BsonArray(List.of(new BsonString(rowId))));
    }

    /** Gives the document's rows, of which a DELETE has none. */
    public static void flatten(CollectionMapping collection, ChangeEvent change, Consumer<SqlRow> rows) {
        if (change.op() != ChangeEvent.Op.DELETE) {
            // Decoded at once: a raw array is scanned from its start for each element.
            DocumentDecoder.Decoded decoded = DocumentDecoder.decode(Documents.document(change));
            BsonBinary original = decoded.exact() ? null : new BsonBinary(Documents.bson(change));
            Flattener.stream(collection, id(change.key()), decoded.document(), original, rows);
        }
    }

    /** From the key and not the document, since ids that MongoDB holds equal have one key. */
    private static BsonValue id(String key) {
        if (key.startsWith(OBJECT_ID)) {
            return new BsonObjectId(new ObjectId(key.substring(OBJECT_ID.length(), key.length() - 3)));
        }
        if (key.startsWith(TEXT_ID) && key.indexOf('\\') < 0) {
            return new BsonString(key.substring(TEXT_ID.length(), key.length() - 2));
        }
        return Documents.id(key)
                .orElseThrow(
                        () -> Failure.needsPerson(
                                "the queue has a row whose key is no _id. Delete it: only capture writes to a mirror's queue."));
    }
}
