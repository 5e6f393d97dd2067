package dev.relay.documents;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.Document;

/**
 * Indexes that a live mirror no longer wants, and the server still has. A drop waits for the table's readers, so they
 * are remembered until one succeeds.
 */
final class RetiredIndexes {
    /** Its parts are those whose length can make the server refuse a row. */
    private record Built(Table table, List<Index.Part> parts) {}

    private final CollectionMapping collection;
    private final Map<String, Built> retired = new LinkedHashMap<>();
    private final Map<String, Built> standing = new LinkedHashMap<>();

    RetiredIndexes(CollectionMapping collection) {
        this.collection = collection;
    }

    /** Forgets those that have gone, and notes the indexes in use. Before the mapping grows. */
    void reconcile(Inventory server) {
        retired.entrySet().removeIf(index -> {
            Inventory.Detail table =
                    server.details().get(index.getValue().table().name());
            return table == null || !table.indexes().contains(index.getKey());
        });
        for (Index index : collection.indexes.values()) {
            if (index.built != null) {
                standing.put(
                        index.sqlName,
                        new Built(index.built.table(), collection.dialect.indexable(index.parts(collection))));
            }
        }
    }

    /** Retires the indexes that the mapping has dropped since {@link #reconcile}, and reserves their names. */
    void collect() {
        collection.indexes.values().stream()
                .filter(index -> index.built != null)
                .forEach(index -> standing.remove(index.sqlName));
        retired.putAll(standing);
        standing.clear();
        retired.keySet().forEach(collection.schema.names::reserve);
    }

    /** Removes the retired indexes that are too narrow for the columns' longest values, and returns their DROP statements. */
    List<String> takeObstacles() {
        List<String> names = retired.entrySet().stream()
                .filter(index -> !collection
                        .dialect
                        .indexable(index.getValue().parts())
                        .equals(index.getValue().parts()))
                .map(Map.Entry::getKey)
                .toList();
        return names.stream()
                .map(name -> collection.dialect.dropIndex(
                        name, requireNonNull(retired.remove(name)).table()))
                .toList();
    }

    List<String> drops() {
        return retired.entrySet().stream()
                .map(index -> collection.dialect.dropIndexConcurrently(
                        index.getKey(), index.getValue().table()))
                .toList();
    }

    List<String> notes() {
        return retired.keySet().stream()
                .map(name -> "the index " + collection.schema.qualify(name)
                        + " is no longer wanted, and will be dropped once no transaction holds its table.")
                .toList();
    }

    /** Each name, with its table and then its columns. */
    Document save() {
        Document saved = new Document();
        retired.forEach((name, index) -> {
            Stream<String> columns = index.parts().stream().map(part -> part.column().name);
            saved.put(
                    name,
                    Stream.concat(Stream.of(index.table().name()), columns).toList());
        });
        return saved;
    }

    void restore(Document saved) {
        for (String name : saved.keySet()) {
            List<String> names = saved.getList(name, String.class);
            Table table = collection.tables.stream()
                    .filter(each -> each.name().equals(names.get(0)))
                    .findAny()
                    .orElseThrow();
            List<Index.Part> parts = table.allColumns().stream()
                    .filter(column -> names.lastIndexOf(column.name) > 0)
                    .map(column -> new Index.Part(table, column, false))
                    .toList();
            retired.put(name, new Built(table, parts));
        }
    }
}
