package dev.relay.oplog;

import dev.relay.documents.Namespace;
import dev.relay.failure.Failure;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/**
 * Refuses two documents with one {@code _id}. No shard has those, but the oplogs of several may have been merged, and a
 * change to one document would then reach the other's row. An entry's document key tells them apart by the shard key.
 *
 * <p>Only recent documents are remembered. Beyond those, the table's primary key still refuses the second insert.
 */
final class ShardKeys {
    private static final int REMEMBERED = 100_000;

    private record Document(Namespace namespace, BsonValue id) {}

    /** Hashes of a document key's names, which refining the shard key changes, and of its values. */
    private record Key(int fields, int values) {}

    private final Map<Document, Key> known = new LinkedHashMap<>() {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Document, Key> eldest) {
            return size() > REMEMBERED;
        }
    };

    /** Takes an insert, an update or a delete. */
    void check(Namespace namespace, Entry entry) {
        String op = entry.op();
        BsonValue holder = entry.fields().get(op.equals("d") ? "o" : "o2");
        BsonDocument key = holder instanceof BsonDocument found && found.size() > 1 ? found : null;
        if (key == null && known.isEmpty()) {
            return;
        }
        Document document = new Document(namespace, entry.id(op.equals("u") ? "o2" : "o"));
        Key before = known.remove(document);
        if (key == null) {
            return;
        }
        Key now = new Key(key.keySet().hashCode(), key.hashCode());
        if (before != null && before.fields() == now.fields() && before.values() != now.values()) {
            throw Failure.needsPerson(
                    namespace + " has two documents with this entry's \"_id\" and different shard"
                            + " keys, which would share a row. Convert each shard's oplog by itself, for a database of its own");
        }
        if (op.equals("i") || (op.equals("u") && !mayChange(key, entry.o()))) {
            known.put(document, now);
        }
    }

    /** An update is logged under the shard key that the document had before it. */
    private static boolean mayChange(BsonDocument key, BsonDocument update) {
        if (Edits.isReplacement(update)) {
            return true;
        }
        Set<String> edited = Edits.of(update).keySet();
        return key.keySet().stream().anyMatch(path -> edited.contains(path.split("\\.", -1)[0]));
    }

    /** After a drop or a rename, a name and an id may mean another document. */
    void forget() {
        known.clear();
    }
}
