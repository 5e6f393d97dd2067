package dev.relay.documents;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonDocument;

/** Writes the DDL that keeps a server in step with a {@link MappingCatalog}, which then assumes that it has run. */
public final class Ddl {
    private final MappingCatalog catalog;
    private final Dialect dialect;
    private final Consumer<String> statements;

    public Ddl(MappingCatalog catalog, Consumer<String> statements) {
        this.catalog = catalog;
        this.dialect = catalog.dialect;
        this.statements = statements;
    }

    /** Creates and alters whatever the mapping has gained since the last call. False if it has not changed. */
    public boolean catchUp(CollectionMapping collection) {
        if (!collection.changed) {
            return false;
        }
        collection.changed = false;
        dropOutdatedIndexes(collection);
        declareTables(collection);
        collection.indexes.values().forEach(index -> build(collection, index));
        return true;
    }

    /** An index can stand in the way of a wider column, so it goes first and comes back in its new shape. */
    void dropOutdatedIndexes(CollectionMapping collection) {
        for (Index index : collection.indexes.values()) {
            if (index.built != null && !index.built.equals(index.wanted(collection))) {
                drop(collection, index);
            }
        }
    }

    void declareTables(CollectionMapping collection) {
        declare(collection.schema);
        for (Table table : collection.tables) {
            if (table.declared) {
                alter(table);
            } else {
                create(table);
            }
        }
    }

    /**
     * Takes the collection's full list of indexes, as {@code listIndexes} gives it, and drops those that have gone.
     * Returns the names of those that SQL has nothing like.
     */
    public List<String> followIndexes(CollectionMapping collection, List<BsonDocument> indexes) {
        Map<String, BsonDocument> keys = new LinkedHashMap<>();
        indexes.forEach(index -> keys.put(index.getString("name").getValue(), index.getDocument("key")));
        keys.values().removeIf(key -> key.keySet().equals(Set.of("_id")));
        for (Index index : List.copyOf(collection.indexes.values())) {
            // Documents are equal whatever the order of their fields, and indexes are not.
            BsonDocument key = keys.get(index.name);
            if (key == null || !key.toJson().equals(index.key.toJson())) {
                dropIndex(collection, index.name);
                collection.changed = true;
            }
        }
        List<String> leftOut = new ArrayList<>();
        keys.forEach((name, key) -> {
            if (!collection.addIndex(name, key)) {
                leftOut.add(name);
            }
        });
        return leftOut;
    }

    public void dropIndex(CollectionMapping collection, String name) {
        Index index = collection.indexes.remove(name);
        if (index != null) {
            drop(collection, index);
        }
    }

    public void drop(CollectionMapping collection) {
        collection.tables.forEach(table -> statements.accept("DROP TABLE IF EXISTS " + table.sql()));
        catalog.forget(collection);
    }

    /** The database's collections must have been dropped. */
    public void dropDatabase(String database) {
        Schema schema = catalog.schema(database);
        dialect.dropSchema(schema.name).forEach(statements);
        schema.declared = false;
        schema.mayExist = true;
    }

    /** Renames a collection's tables within their schema. */
    public void rename(CollectionMapping collection, Namespace to) {
        List<String> before = collection.tables.stream().map(Table::sql).toList();
        catalog.rename(collection, to);
        for (int i = 0; i < before.size(); i++) {
            Table table = collection.tables.get(i);
            if (!table.sql().equals(before.get(i))) {
                statements.accept(dialect.renameTable(before.get(i), table));
            }
        }
    }

    /** Renames a collection by copying its rows to new tables, for where the tables themselves cannot move. */
    public void move(CollectionMapping collection, Namespace to, Consumer<String> rowStatements) {
        List<String> before = collection.tables.stream().map(Table::sql).toList();
        collection.indexes.values().forEach(index -> drop(collection, index));
        catalog.rename(collection, to);
        declare(collection.schema);
        for (int i = 0; i < before.size(); i++) {
            Table table = collection.tables.get(i);
            String from = before.get(i);
            if (!table.sql().equals(from)) {
                create(table);
                String columns = columns(table).map(SqlColumn::sql).collect(Collectors.joining(", "));
                rowStatements.accept(
                        "INSERT INTO " + table.sql() + " (" + columns + ") SELECT " + columns + " FROM " + from);
                rowStatements.accept("DELETE FROM " + from);
                statements.accept("DROP TABLE " + from);
            }
        }
        collection.indexes.values().forEach(index -> build(collection, index));
    }

    private void declare(Schema schema) {
        if (!schema.declared) {
            statements.accept(dialect.createSchema(schema.name, schema.mayExist));
            schema.declared = true;
        }
    }

    private void create(Table table) {
        List<String> parts = columns(table).map(this::definition).collect(Collectors.toCollection(ArrayList::new));
        if (table.keys.size() == 1) {
            parts.set(0, parts.get(0) + " PRIMARY KEY");
        } else {
            parts.add(table.keys.stream().map(SqlColumn::sql).collect(Collectors.joining(", ", "PRIMARY KEY (", ")")));
        }
        statements.accept(
                dialect.live ? dialect.createCommented(table, parts, LiveMapping.MARK) : dialect.create(table, parts));
        columns(table).forEach(column -> column.declaredType = column.type);
        table.declared = true;
    }

    /** Widening comes first, since the new columns may count on the room that it frees in a MySQL row. */
    private void alter(Table table) {
        List<SqlColumn> outdated = Stream.concat(table.keys.stream(), table.columns.stream())
                .filter(column -> column.declaredType != column.type)
                .sorted(Comparator.comparing((SqlColumn column) -> column.declaredType == null)
                        .thenComparing(SqlColumn::name))
                .toList();
        List<String> changes = new ArrayList<>();
        for (SqlColumn column : outdated) {
            changes.add(column.declaredType == null ? "ADD COLUMN " + definition(column) : dialect.changeType(column));
            column.declaredType = column.type;
        }
        // On a live table each statement waits for the readers, and then holds them up.
        (dialect.live && !changes.isEmpty() ? List.of(String.join(", ", changes)) : changes)
                .forEach(change -> statements.accept("ALTER TABLE " + table.sql() + " " + change));
    }

    void build(CollectionMapping collection, Index index) {
        Index.Shape shape = index.built == null ? index.wanted(collection) : null;
        if (shape != null) {
            index.built = shape;
            index.sqlName = collection.schema.claim(collection.table().name() + "_" + index.name + "_idx");
            statements.accept("CREATE INDEX " + dialect.identifier(index.sqlName) + " ON "
                    + shape.table().sql() + " " + shape.key());
        }
    }

    private void drop(CollectionMapping collection, Index index) {
        if (index.built != null) {
            statements.accept(dialect.dropIndex(index.sqlName, index.built.table()));
            index.release(collection.schema);
        }
    }

    private String definition(SqlColumn column) {
        return column.sql() + " " + dialect.typeName(column.type);
    }

    private static Stream<SqlColumn> columns(Table table) {
        return Stream.concat(table.keys.stream(), table.columns.stream().sorted(Comparator.comparing(SqlColumn::name)));
    }
}
