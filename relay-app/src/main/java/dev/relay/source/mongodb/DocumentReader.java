package dev.relay.source.mongodb;

import com.mongodb.ClientSessionOptions;
import com.mongodb.ReadConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Filters;
import dev.relay.event.Documents;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonMaxKey;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Reads documents that cannot be rolled back, and that are no older than a given time, also across a failover. One thread. */
final class DocumentReader implements AutoCloseable {
    private static final int CHUNK_DOCUMENTS = 5000;
    private static final int CHUNK_BYTES = 4 << 20;
    private static final int KEY_CHARACTERS_A_QUERY = 200_000;
    private static final BsonDocument BY_ID = new BsonDocument("_id", new BsonInt32(1));

    /** Some documents in the order of their ids, and the key to go on after, or null at the end. */
    record Chunk(List<RawBsonDocument> documents, @Nullable String next) {}

    private final MongoClient client;
    private final ClientSession session;

    DocumentReader(MongoClient client) {
        this.client = client;
        this.session = client.startSession(
                ClientSessionOptions.builder().causallyConsistent(true).build());
    }

    DocumentReader notBefore(long time) {
        session.advanceOperationTime(new BsonTimestamp(time));
        return this;
    }

    static String key(RawBsonDocument document) {
        return Documents.keyOf(document);
    }

    static int size(RawBsonDocument document) {
        return document.getByteBuffer().remaining();
    }

    Chunk chunk(TableName name, BsonDocument condition, @Nullable String after) {
        BsonDocument start = after == null ? null : bound(after);
        if (start != null && start.get("_id") instanceof BsonMaxKey) {
            // Nothing follows it, and MongoDB refuses it as a lower bound.
            return new Chunk(List.of(), null);
        }
        FindIterable<RawBsonDocument> range = from(name, condition, start);
        // A condition that few documents meet must not make one query walk the whole collection.
        List<RawBsonDocument> lastAndNext = condition.isEmpty()
                ? List.of()
                : from(name, new BsonDocument(), start)
                        .projection(BY_ID)
                        .skip(CHUNK_DOCUMENTS)
                        .limit(2)
                        .into(new ArrayList<>());
        boolean bounded = lastAndNext.size() == 2;
        List<RawBsonDocument> documents = new ArrayList<>();
        try (MongoCursor<RawBsonDocument> cursor = range.max(bounded ? lastAndNext.get(1) : null)
                .limit(CHUNK_DOCUMENTS + 1)
                .batchSize(CHUNK_DOCUMENTS + 1)
                .cursor()) {
            long bytes = 0;
            int read = 0;
            while (cursor.hasNext()) {
                RawBsonDocument document = cursor.next();
                read++;
                if (documents.isEmpty() && key(document).equals(after)) {
                    continue;
                }
                documents.add(document);
                bytes += size(document);
                // Shards can have several documents with the key that is passed over, and each counts toward the limit.
                if (read >= CHUNK_DOCUMENTS || (bytes > CHUNK_BYTES && cursor.available() == 0)) {
                    return new Chunk(documents, key(document));
                }
            }
        }
        if (bounded) {
            return new Chunk(documents, key(lastAndNext.get(0)));
        }
        if (start != null && documents.stream().noneMatch(document -> document.get("_id") instanceof BsonMaxKey)) {
            // With a lower bound, an index scan stops short of this one id.
            collection(name)
                    .find(session, Filters.and(condition, Filters.eq(new BsonMaxKey())))
                    .forEach(documents::add);
        }
        return new Chunk(documents, null);
    }

    private static BsonDocument bound(String key) {
        Optional<RawBsonDocument> exact = Documents.exactId(key);
        return exact.isPresent()
                ? exact.get()
                : new BsonDocument("_id", Documents.id(key).orElseThrow());
    }

    /** By a bound on the index, which is inclusive: {@code $gt} would pass over the ids of every other type. */
    private FindIterable<RawBsonDocument> from(TableName name, BsonDocument condition, @Nullable BsonDocument start) {
        return collection(name).find(session, condition).hint(BY_ID).sort(BY_ID).min(start);
    }

    /** Has the server judge a condition as {@link #chunk} will use it, from an id that few can follow. */
    void tryOut(TableName name, BsonDocument condition) {
        from(name, condition, new BsonDocument("_id", new BsonTimestamp(-1))).first();
    }

    long count(TableName name, BsonDocument condition) {
        return collection(name).countDocuments(session, condition);
    }

    /** Gives the documents that have exactly these keys, for as long as the receiver wants more. Returns whether that was all. */
    boolean byKeys(TableName name, Collection<String> keys, Predicate<RawBsonDocument> receiver) {
        return byKeys(name, keys, null, receiver);
    }

    /** Those of the keys that several documents have, as only a sharded collection allows. */
    Set<String> repeated(TableName name, Collection<String> keys) {
        Set<String> seen = new HashSet<>();
        Set<String> repeated = new HashSet<>();
        byKeys(name, Set.copyOf(keys), BY_ID, document -> {
            if (!seen.add(key(document))) {
                repeated.add(key(document));
            }
            return true;
        });
        return repeated;
    }

    private boolean byKeys(
            TableName name,
            Collection<String> keys,
            @Nullable BsonDocument projection,
            Predicate<RawBsonDocument> receiver) {
        Iterator<String> unread = keys.iterator();
        while (unread.hasNext()) {
            Set<String> asked = new HashSet<>();
            BsonArray ids = new BsonArray();
            // Built by hand: Filters would decode an exact id.
            BsonArray filters = new BsonArray(List.of(new BsonDocument("_id", new BsonDocument("$in", ids))));
            for (int length = 0; unread.hasNext() && length < KEY_CHARACTERS_A_QUERY; ) {
                String key = unread.next();
                length += key.length();
                asked.add(key);
                Documents.exactId(key).ifPresent(filters::add);
                Documents.id(key).filter(DocumentReader::canBeId).ifPresent(ids::add);
            }
            try (MongoCursor<RawBsonDocument> cursor = collection(name)
                    .find(session, new BsonDocument("$or", filters))
                    .projection(projection)
                    .batchSize(asked.size() + 1)
                    .cursor()) {
                while (cursor.hasNext()) {
                    RawBsonDocument document = cursor.next();
                    // Under a collation, asking for "a" also finds "A".
                    if (asked.contains(key(document)) && !receiver.test(document)) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    /** A query would take the others for patterns or operators. A DBRef is data. */
    private static boolean canBeId(BsonValue value) {
        return switch (value.getBsonType()) {
            case REGULAR_EXPRESSION, UNDEFINED -> false;
            case DOCUMENT ->
                value.asDocument().keySet().containsAll(List.of("$ref", "$id"))
                        || value.asDocument().keySet().stream().noneMatch(field -> field.startsWith("$"));
            default -> true;
        };
    }

    private MongoCollection<RawBsonDocument> collection(TableName name) {
        return client.getDatabase(name.schema())
                .getCollection(name.name(), RawBsonDocument.class)
                .withReadConcern(ReadConcern.MAJORITY);
    }

    @Override
    public void close() {
        session.close();
    }
}
