package dev.relay.documents;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Every collection's mapping, for one SQL server. Not thread-safe. */
public final class MappingCatalog {
    final Dialect dialect;
    final Map<String, Schema> schemas = new LinkedHashMap<>();
    final Map<Namespace, CollectionMapping> collections = new LinkedHashMap<>();
    final Names schemaNames = new Names();

    public MappingCatalog(Dialect dialect) {
        this.dialect = dialect;
        dialect.limits.systemSchemas().forEach(schemaNames::reserve);
    }

    public @Nullable CollectionMapping find(Namespace namespace) {
        return collections.get(namespace);
    }

    /** The collection's mapping, started if there is none. */
    public CollectionMapping mapping(Namespace namespace) {
        CollectionMapping collection = collections.get(namespace);
        if (collection == null) {
            collection = new CollectionMapping(schema(namespace.database()), namespace.collection());
            collection.claimName(collection.table());
            collections.put(namespace, collection);
        }
        return collection;
    }

    public List<CollectionMapping> collections() {
        return List.copyOf(collections.values());
    }

    /** Replaces a mapping that was never declared by an empty one with the same indexes. */
    public CollectionMapping restart(CollectionMapping collection) {
        forget(collection);
        CollectionMapping fresh = mapping(collection.namespace());
        fresh.indexes.putAll(collection.indexes);
        return fresh;
    }

    /** Frees the collection's names. */
    public void forget(CollectionMapping collection) {
        collections.remove(collection.namespace());
        collection.tables.forEach(table -> collection.schema.names.release(table.name()));
        collection.indexes.values().forEach(index -> index.release(collection.schema));
    }

    /** Gives the collection and its tables new names. The new namespace must be free. */
    void rename(CollectionMapping collection, Namespace to) {
        Schema from = collection.schema;
        collections.remove(collection.namespace());
        collections.put(to, collection);
        collection.schema = schema(to.database());
        collection.name = to.collection();
        // One at a time, as the server will do it: no table takes a name that a later one still has.
        for (Table table : collection.tables) {
            from.names.release(table.name());
            collection.claimName(table);
        }
    }

    Schema schema(String database) {
        return schemas.computeIfAbsent(
                database, key -> new Schema(dialect, key, schemaNames.claim(dialect.schemaLabel(key))));
    }
}
