package dev.relay.source.mongodb;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.postgres.TableName;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * A change event that concerns one collection.
 *
 * @param uuid tells the collection from others that have had its name; empty for a view or a time series
 * @param capped of a create
 * @param document of an insert or a replacement, unless it is large
 * @param renamedTo of a rename
 */
record StreamEvent(
        String type,
        TableName collection,
        String uuid,
        boolean capped,
        ChangeEvent.Commit commit,
        @Nullable String key,
        @Nullable RawBsonDocument document,
        @Nullable TableName renamedTo) {
    /**
     * An event may not pass 16 MB, though a document alone may come to that. So updates lose their descriptions, large
     * documents are left out, and {@link Lookups} fetches both.
     */
    static final BsonDocument PROJECTION = BsonDocument.parse("""
            {$project: {
                operationType: 1, clusterTime: 1, wallTime: 1, ns: 1, to: 1, key: {_id: "$documentKey._id"},
                uuid: {$cond: ["$operationDescription.timeseries", "$$REMOVE", "$collectionUUID"]},
                capped: {$toBool: {$ifNull: ["$operationDescription.capped", false]}},
                document: {$cond: [{$lt: [{$bsonSize: "$fullDocument"}, 2000000]}, "$fullDocument", "$$REMOVE"]}}}
            """);

    static StreamEvent of(RawBsonDocument event) {
        BsonValue uuid = event.get("uuid");
        BsonValue to = event.get("to");
        RawBsonDocument key = (RawBsonDocument) event.getDocument("key");
        long time = event.getTimestamp("clusterTime").getValue();
        return new StreamEvent(
                typeOf(event),
                name(event.getDocument("ns")),
                uuid == null ? "" : uuid.asBinary().asUuid().toString(),
                event.getBoolean("capped").getValue(),
                new ChangeEvent.Commit(0, time, event.getDateTime("wallTime").getValue()),
                key.isEmpty() ? null : Documents.keyOf(key),
                (RawBsonDocument) event.get("document"),
                to == null ? null : name(to.asDocument()));
    }

    static String typeOf(RawBsonDocument event) {
        return event.getString("operationType").getValue();
    }

    private static TableName name(BsonDocument namespace) {
        return new TableName(
                namespace.getString("db").getValue(),
                namespace.getString("coll").getValue());
    }

    boolean needsLookup() {
        return key != null && document == null && !type.equals("delete");
    }
}
