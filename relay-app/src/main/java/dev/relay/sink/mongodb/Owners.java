package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.exists;

import com.mongodb.MongoCommandException;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReturnDocument;
import com.mongodb.client.model.Updates;
import dev.relay.encoding.bson.CollectionTemplate;
import dev.relay.encoding.bson.Write;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.TableName;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Records which table of which pipeline each collection belongs to. Throws the driver's exceptions.
 *
 * @param stamp what a mirror's documents carry; null for a log
 * @param repair asks for the repair of a table whose collection has been taken over
 */
record Owners(MongoSession session, Origin origin, @Nullable BsonValue stamp, Consumer<TableName> repair) {
    private static final String RELEASED = "released";

    /** The collection may still hold documents of its last owner. */
    private static final String STALE = "stale";

    private static final int NAMESPACE_EXISTS = 48;

    private static String id(String collection) {
        return "collection " + collection;
    }

    static String collectionOf(BsonDocument record) {
        return record.getString(Write.ID).getValue().substring(id("").length());
    }

    /** Notes what {@link #claim} would refuse, and changes nothing. */
    void check(String collection, TableName table, Findings findings) {
        BsonDocument record = session.records().find(eq(id(collection))).first();
        BsonDocument description = describe(collection);
        unfit(collection, description).ifPresent(findings::problem);
        if (record != null) {
            conflict(record, collection, table).ifPresent(findings::problem);
        } else if (description != null && session.collection(collection).estimatedDocumentCount() > 0) {
            findings.warning(subject(collection) + " has documents already. Relay replaces any whose _id it writes"
                    + (stamp == null ? "." : ", and a TRUNCATE of " + table + " deletes them all."));
        }
    }

    /** A mirror that takes a collection over must repair it, since its first copy knows of no deleted row. */
    void claim(String collection, TableName table) {
        BsonDocument ours = MongoSession.record(id(collection), origin)
                .append("pipeline", new BsonString(origin.pipeline()))
                .append("table", new BsonString(table.toString()))
                .append("stamp", stamp == null ? BsonNull.VALUE : stamp);
        BsonDocument record = Objects.requireNonNull(session.records()
                .findOneAndUpdate(
                        eq(id(collection)),
                        Updates.setOnInsert(ours),
                        new FindOneAndUpdateOptions().upsert(true).returnDocument(ReturnDocument.AFTER)));
        conflict(record, collection, table).ifPresent(Failure::raise);
        if (isReleased(record) || !isThisSetups(record) || !Objects.equals(record.get("stamp"), ours.get("stamp"))) {
            // A worker of the earlier setup that wakes now must not take the collection back.
            session.atomically(
                    () -> session.records().replaceOne(session.handle(), record, ours.append(STALE, BsonBoolean.TRUE)));
            if (!isThisSetups(record)) {
                session.fence(and(eq("capture", record.get("capture")), eq("generation", record.get("generation"))));
            }
            claim(collection, table);
        } else if (record.containsKey(STALE)) {
            if (stamp != null) {
                repair.accept(table);
            }
            session.records().updateOne(record, Updates.unset(STALE));
        }
    }

    /** Two transactions that made the same collection would collide. */
    void create(String collection) {
        BsonDocument description = describe(collection);
        unfit(collection, description).ifPresent(Failure::raise);
        try {
            if (description == null) {
                session.database().createCollection(collection);
            }
        } catch (MongoCommandException failed) {
            if (failed.getCode() != NAMESPACE_EXISTS) {
                throw failed;
            }
        }
    }

    /** Frees the pipeline's collections, and removes its other records. Its documents stay. */
    void release() {
        session.fence(eq("capture", origin.capture()));
        session.records()
                .updateMany(and(eq("capture", origin.capture()), exists("table")), Updates.set(RELEASED, true));
        session.records().deleteMany(and(eq("capture", origin.capture()), exists("table", false)));
    }

    private static boolean isReleased(BsonDocument record) {
        return BsonBoolean.TRUE.equals(record.get(RELEASED));
    }

    private boolean isThisSetups(BsonDocument record) {
        return record.getString("capture").getValue().equals(origin.capture())
                && record.getNumber("generation").longValue() == origin.generation();
    }

    private Optional<String> conflict(BsonDocument record, String collection, TableName table) {
        if (isReleased(record)) {
            return Optional.empty();
        }
        String pipeline = record.getString("pipeline").getValue();
        if (!record.getString("capture").getValue().equals(origin.capture())) {
            return Optional.of(subject(collection) + " belongs to the pipeline " + pipeline
                    + (pipeline.equals(origin.pipeline()) ? " of another staging database" : "")
                    + ". Give this sink a collection of its own, such as collection: "
                    + (stamp == null ? "other_name" : "\"{cluster}_{table}\", with another cluster_name in each source")
                    + ". If that pipeline is gone, free it in the Mongo shell: db.getCollection(\""
                    + CollectionTemplate.BOOKKEEPING + "\").updateMany("
                    + new BsonDocument("capture", record.get("capture")).toJson() + ", {$set: {released: true}})");
        }
        String owner = record.getString("table").getValue();
        return isThisSetups(record) && !owner.equals(table.toString())
                ? Optional.of(shared(subject(collection), owner, table))
                : Optional.empty();
    }

    static String shared(String collection, Object one, TableName other) {
        return collection + " would hold both " + one + " and " + other
                + ". Put {table} in the sink's collection, with {schema} if that is not enough, or exclude one.";
    }

    private @Nullable BsonDocument describe(String collection) {
        return session.database()
                .listCollections(BsonDocument.class)
                .filter(eq("name", collection))
                .first();
    }

    private Optional<String> unfit(String collection, @Nullable BsonDocument description) {
        BsonDocument options = description == null ? new BsonDocument() : description.getDocument("options");
        String flaw = options.containsKey("viewOn")
                        || options.containsKey("timeseries")
                        || options.containsKey("capped")
                ? " is a view, a time series or capped, so Relay cannot replace its documents."
                : options.containsKey("collation") ? " has a collation, under which two keys can be one _id." : "";
        return flaw.isEmpty()
                ? Optional.empty()
                : Optional.of(subject(collection) + flaw + " Make it a plain one, or name another in collection.");
    }

    private String subject(String collection) {
        return "the collection " + session.database().getName() + "." + collection + " on " + session.server();
    }
}
