package dev.relay.sink.mongodb;

import static java.util.stream.Collectors.toMap;

import com.mongodb.client.model.Filters;
import dev.relay.encoding.bson.Ids;
import dev.relay.encoding.bson.MirrorWriteEncoder;
import dev.relay.encoding.bson.RowDocuments;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.encoding.bson.Write;
import dev.relay.encoding.bson.WriteEncoder;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.conversions.Bson;

/** Reads a mirror's collections back. */
final class MongoReplica implements Replica {
    private final MongoSession session;
    private final MirrorWriteEncoder writes;
    private final Map<TableName, TableSchema> tables;
    private final List<String> enrichments;

    MongoReplica(MongoSession session, MirrorWriteEncoder writes, List<TableSchema> tables, List<String> enrichments) {
        this.session = session;
        this.writes = writes;
        this.tables = tables.stream().collect(toMap(TableSchema::table, table -> table));
        this.enrichments = enrichments;
    }

    @Override
    public Set<String> differing(List<ChangeEvent> rows) {
        Map<String, ChangeEvent> differing = new HashMap<>();
        rows.forEach(row -> differing.put(row.key(), row));
        if (!rows.isEmpty()) {
            find(rows.get(0).schema(), List.copyOf(differing.keySet()), new BsonDocument(), (key, document) -> {
                ChangeEvent row = differing.get(key);
                if (row != null && isSame(row, document)) {
                    differing.remove(key);
                }
            });
        }
        return differing.keySet();
    }

    /** A missing field equals null. Enrichments and Relay's own fields may be anything. */
    private boolean isSame(ChangeEvent row, BsonDocument held) {
        BsonDocument wanted;
        try {
            wanted = writes.columnsOf(row);
        } catch (Unwritable neverWritten) {
            return false;
        }
        return Stream.concat(
                        wanted.keySet().stream().filter(name -> !name.equals(Write.ID)),
                        held.keySet().stream()
                                .filter(name -> !wanted.containsKey(name)
                                        && !name.startsWith(RowDocuments.OWN)
                                        && !enrichments.contains(name)))
                .allMatch(name -> wanted.get(name, BsonNull.VALUE).equals(held.get(name, BsonNull.VALUE)));
    }

    @Override
    public void keys(TableName name, Consumer<List<String>> keys) {
        keys(name, new BsonDocument(), keys);
    }

    @Override
    public void ownKeys(TableName name, Consumer<List<String>> keys) {
        keys(name, Filters.exists(RowDocuments.OWN), keys);
    }

    private void keys(TableName name, Bson filter, Consumer<List<String>> keys) {
        WriteEncoder.Target table = writes.target(table(name));
        Ids ids = writes.ids(table(name));
        // A table that has moved to another schema may have the collection that it had under its former name.
        tables.forEach((other, sharing) -> {
            if (!other.equals(name) && writes.target(sharing).collection().equals(table.collection())) {
                throw Failure.needsPerson(Owners.shared("the collection " + table.collection(), other, name));
            }
        });
        if (table.flaw().isEmpty()) {
            session.server()
                    .run(() -> session.ids(
                            table.collection(),
                            filter,
                            found -> keys.accept(found.stream().map(ids::key).toList())));
        }
    }

    @Override
    public Set<String> held(TableName name, Collection<String> keys) {
        Set<String> held = new HashSet<>();
        find(table(name), keys, new BsonDocument(Write.ID, new BsonInt32(1)), (key, document) -> held.add(key));
        return held;
    }

    private TableSchema table(TableName name) {
        TableSchema table = tables.get(name);
        if (table == null) {
            throw Failure.needsPerson(name + " can no longer be mirrored. See why with relay status.");
        }
        return table;
    }

    private void find(
            TableSchema schema,
            Collection<String> keys,
            BsonDocument projection,
            BiConsumer<String, BsonDocument> found) {
        WriteEncoder.Target table = writes.target(schema);
        Map<Object, String> byId = new HashMap<>();
        List<BsonValue> ids = new ArrayList<>();
        for (String key : table.flaw().isEmpty() ? keys : List.<String>of()) {
            BsonValue id = writes.ids(schema).ofKey(key);
            ids.add(id);
            byId.put(Ids.comparable(id), key);
        }
        Consumer<BsonDocument> receiver = document ->
                found.accept(byId.getOrDefault(Ids.comparable(document.get(Write.ID, BsonNull.VALUE)), ""), document);
        session.server().run(() -> session.find(table.collection(), ids, projection, receiver));
    }

    @Override
    public void close() {
        session.close();
    }
}
