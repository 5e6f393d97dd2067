package dev.relay.source.mongodb;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** What MongoDB says of itself and its collections, now. */
record CollectionCatalog(MongoClient client, Scope scope) {
    /**
     * A collection, a view or a time series.
     *
     * @param uuid null if it is not a collection, and so has no change stream
     */
    record Entry(TableName name, String type, @Nullable String uuid, boolean capped) {
        @Nullable
        String whyLeftOut() {
            return uuid != null
                    ? null
                    : name + " is left out: it is a " + (type.equals("timeseries") ? "time series" : type)
                            + ", whose changes MongoDB does not stream.";
        }
    }

    BsonDocument hello() {
        return client.getDatabase("admin").runCommand(new BsonDocument("hello", new BsonInt32(1)), BsonDocument.class);
    }

    /** The cluster time of the latest write. */
    long now() {
        return hello().getTimestamp("operationTime").getValue();
    }

    boolean isSharded() {
        return !hello().containsKey("setName");
    }

    /** All that the scope takes. */
    Map<TableName, Entry> entries() {
        Map<TableName, Entry> entries = new LinkedHashMap<>();
        List<String> databases = scope.database()
                .map(List::of)
                .orElseGet(() -> client.listDatabaseNames().into(new ArrayList<>()));
        databases.stream()
                .filter(scope::mayTakeFrom)
                .flatMap(database -> list(database, Filters.empty()))
                .filter(entry -> scope.takes(entry.name()))
                .forEach(entry -> entries.put(entry.name(), entry));
        return entries;
    }

    /** Whether the name still belongs to the collection that had this UUID. */
    boolean has(TableName name, @Nullable String uuid) {
        return uuid != null
                && list(name.schema(), Filters.eq("name", name.name())).anyMatch(entry -> uuid.equals(entry.uuid()));
    }

    private Stream<Entry> list(String database, Bson filter) {
        var listed = client.getDatabase(database).listCollections(BsonDocument.class);
        return listed.filter(filter).into(new ArrayList<>()).stream().map(each -> entry(database, each));
    }

    private static Entry entry(String database, BsonDocument listed) {
        String type = listed.getString("type").getValue();
        TableName name = new TableName(database, listed.getString("name").getValue());
        BsonBinary uuid = type.equals("collection") ? listed.getDocument("info").getBinary("uuid", null) : null;
        boolean capped = BsonBoolean.TRUE.equals(listed.getDocument("options").get("capped"));
        return new Entry(name, type, uuid == null ? null : uuid.asUuid().toString(), capped);
    }

    List<BsonDocument> indexes(TableName name) {
        return collection(name).listIndexes(BsonDocument.class).into(new ArrayList<>());
    }

    long estimate(TableName name) {
        return collection(name).estimatedDocumentCount();
    }

    private MongoCollection<?> collection(TableName name) {
        return client.getDatabase(name.schema()).getCollection(name.name());
    }
}
