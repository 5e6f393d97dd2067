package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.exists;
import static com.mongodb.client.model.Filters.in;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.mongodb.ClientSessionOptions;
import com.mongodb.MongoException;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.Updates;
import dev.relay.encoding.bson.CollectionTemplate;
import dev.relay.encoding.bson.Write;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.mongo.MongoFailures;
import dev.relay.mongo.MongoServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * A connection to a sink's database. Once a worker has enlisted, each write is a transaction that first updates the
 * worker's own record, so whoever deletes that record has fenced it. Throws the driver's exceptions. One thread.
 */
final class MongoSession implements AutoCloseable {
    /** A request can hold so many of the longest keys that PostgreSQL indexes. */
    private static final int IDS_AT_A_TIME = 5_000;

    /** LockTimeout, WriteConflict and SnapshotUnavailable: another worker or some DDL was in the way for a moment. */
    private static final Set<Integer> COLLISIONS = Set.of(24, 112, 246);

    private static final int ATTEMPTS = 6;

    private final MongoServer server;
    private final MongoDatabase database;
    private @Nullable ClientSession session;
    private @Nullable String worker;

    MongoSession(MongoSinkConfig config) {
        this.server = new MongoServer(config.url(), "sink " + config.name());
        this.database = server.client().getDatabase(config.collections().database());
    }

    MongoServer server() {
        return server;
    }

    MongoDatabase database() {
        return database;
    }

    /** What an operation must be given to be part of the transaction. */
    ClientSession handle() {
        if (session == null) {
            session = server.client()
                    .startSession(ClientSessionOptions.builder()
                            .causallyConsistent(false)
                            .build());
        }
        return session;
    }

    MongoCollection<BsonDocument> collection(String name) {
        return database.getCollection(name, BsonDocument.class);
    }

    /** Relay's own records, each with an id that starts with its kind. */
    MongoCollection<BsonDocument> records() {
        return collection(CollectionTemplate.BOOKKEEPING);
    }

    static BsonDocument record(String id, Origin origin) {
        return new BsonDocument(Write.ID, new BsonString(id))
                .append("capture", new BsonString(origin.capture()))
                .append("generation", new BsonInt64(origin.generation()));
    }

    /** Two sinks of one worker may share a database, and each has its own session. */
    void enlist(long id, String sink, Origin origin) {
        worker = "worker " + id + " " + sink;
        // A worker that reopens the sink during an outage has the same id as before.
        fence(eq(worker));
        records()
                .insertOne(record(worker, origin)
                        .append("worker", new BsonInt64(id))
                        .append("session", handle().getServerSession().getIdentifier()));
    }

    boolean isTransactional() {
        return worker != null;
    }

    /** A worker that froze inside a transaction holds its record, and its documents, until its session is ended. */
    void fence(Bson workers) {
        List<BsonDocument> found =
                records().find(and(workers, exists("worker"))).into(new ArrayList<>());
        if (!found.isEmpty()) {
            BsonArray sessions = new BsonArray(
                    found.stream().map(each -> each.get("session")).toList());
            server.client().getDatabase("admin").runCommand(new BsonDocument("killSessions", sessions));
        }
        // Also if there is none: the answer then says that a majority has all that they wrote.
        records()
                .withTimeout(10, SECONDS)
                .deleteMany(in(
                        Write.ID, found.stream().map(each -> each.get(Write.ID)).toList()));
    }

    /** Removes this worker's record, if that is quick. */
    void resign() {
        try {
            if (worker != null) {
                records().withTimeout(2, SECONDS).deleteOne(eq(worker));
            }
        } catch (MongoException unreachable) {
            // The record does no harm, and teardown removes it.
        }
    }

    /** The work may run more than once. */
    void atomically(Runnable work) {
        if (worker == null) {
            work.run();
            return;
        }
        for (int attempt = 1; ; attempt++) {
            try {
                transaction(worker, work);
                return;
            } catch (MongoException failed) {
                if (attempt == ATTEMPTS || !isCollision(failed)) {
                    throw failed;
                }
                Waits.sleep(Duration.ofMillis(10L << attempt));
            }
        }
    }

    static boolean isCollision(MongoException failed) {
        return COLLISIONS.contains(MongoFailures.code(failed));
    }

    private void transaction(String id, Runnable work) {
        ClientSession handle = handle();
        handle.startTransaction();
        try {
            if (records().updateOne(handle, eq(id), Updates.inc("batches", 1L)).getMatchedCount() == 0) {
                throw Failure.unavailable(
                        server + " has fenced this worker, which was silent for too long. A new one takes over.");
            }
            work.run();
        } catch (RuntimeException failed) {
            handle.abortTransaction();
            throw failed;
        }
        handle.commitTransaction();
    }

    boolean hasIndexOn(String collection, String field) {
        return collection(collection).listIndexes(BsonDocument.class).into(new ArrayList<>()).stream()
                .anyMatch(index -> index.getDocument("key").getFirstKey().equals(field));
    }

    /** Gives those that exist of the documents with these ids. */
    void find(String collection, List<BsonValue> ids, Bson projection, Consumer<BsonDocument> found) {
        inParts(
                ids,
                part -> collection(collection)
                        .find(handle(), part)
                        .projection(projection)
                        .forEach(found));
    }

    void delete(String collection, List<BsonValue> ids) {
        inParts(ids, part -> collection(collection).deleteMany(handle(), part));
    }

    private static void inParts(List<BsonValue> ids, Consumer<Bson> filters) {
        for (int from = 0; from < ids.size(); from += IDS_AT_A_TIME) {
            filters.accept(in(Write.ID, ids.subList(from, Math.min(ids.size(), from + IDS_AT_A_TIME))));
        }
    }

    /** Gives the ids of the documents that match, some at a time. It is no part of any transaction. */
    void ids(String collection, Bson filter, Consumer<List<BsonValue>> chunks) {
        try (MongoCursor<BsonDocument> cursor = collection(collection)
                .find(filter)
                .projection(Projections.include(Write.ID))
                .batchSize(IDS_AT_A_TIME)
                .cursor()) {
            while (cursor.hasNext()) {
                List<BsonValue> ids = new ArrayList<>();
                while (ids.size() < IDS_AT_A_TIME && cursor.hasNext()) {
                    ids.add(cursor.next().get(Write.ID));
                }
                chunks.accept(ids);
            }
        }
    }

    /** Deletes any number of documents, in as many transactions as that takes. Unlike a drop, it keeps indexes and validators. */
    void empty(String collection, Bson filter) {
        ids(
                collection,
                filter,
                ids -> atomically(() -> collection(collection).deleteMany(handle(), and(filter, in(Write.ID, ids)))));
    }

    @Override
    public void close() {
        if (session != null) {
            session.close();
        }
        server.close();
    }
}
