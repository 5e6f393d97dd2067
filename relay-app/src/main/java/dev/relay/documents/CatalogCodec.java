package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import org.bson.Document;

/** Saves the declared part of a {@link MappingCatalog} as a document, and restores it. The DDL must have caught up. */
public final class CatalogCodec {
    private CatalogCodec() {}

    public static Document save(MappingCatalog catalog) {
        List<Document> schemas = new ArrayList<>();
        for (Schema schema : catalog.schemas.values()) {
            schemas.add(new Document("name", schema.name)
                    .append("database", schema.database)
                    .append("declared", schema.declared)
                    .append("mayExist", schema.mayExist));
        }
        List<Document> collections = catalog.collections.values().stream()
                .filter(CollectionMapping::isDeclared)
                .map(CatalogCodec::save)
                .toList();
        return new Document("schemas", schemas).append("collections", collections);
    }

    public static MappingCatalog restore(Document saved, Dialect dialect) {
        MappingCatalog catalog = new MappingCatalog(dialect);
        for (Document item : saved.getList("schemas", Document.class)) {
            Schema schema = new Schema(dialect, item.getString("database"), item.getString("name"));
            schema.declared = item.getBoolean("declared");
            schema.mayExist = item.getBoolean("mayExist");
            catalog.schemas.put(schema.database, schema);
            catalog.schemaNames.reserve(schema.name);
        }
        for (Document item : saved.getList("collections", Document.class)) {
            var collection = new CollectionMapping(catalog.schema(item.getString("database")), item.getString("name"));
            collection.plainIdKind = item.getString("idKind");
            collection.hexIdKind = item.getString("hexIdKind");
            collection.adopted = item.getBoolean("adopted");
            item.getList("tables", Document.class).forEach(table -> restoreTable(table, collection));
            item.getList("indexes", Document.class).forEach(index -> restoreIndex(index, collection));
            catalog.collections.put(collection.namespace(), collection);
        }
        return catalog;
    }

    private static Document save(CollectionMapping collection) {
        Document saved = new Document("name", collection.name)
                .append("database", collection.schema.database)
                .append("adopted", collection.adopted);
        if (collection.plainIdKind != null) {
            saved.append("idKind", collection.plainIdKind);
        }
        if (collection.hexIdKind != null) {
            saved.append("hexIdKind", collection.hexIdKind);
        }
        List<Document> indexes = new ArrayList<>();
        for (Index index : collection.indexes.values()) {
            indexes.add(
                    new Document("name", index.name).append("key", index.key).append("sqlName", index.sqlName));
        }
        List<Document> tables =
                collection.tables.stream().map(CatalogCodec::save).toList();
        return saved.append("tables", tables).append("indexes", indexes);
    }

    private static Document save(Table table) {
        Document saved = new Document("name", table.name());
        if (table.owner != null) {
            saved.append("parent", table.collection.tables.indexOf(table.owner.table))
                    .append("path", table.owner.path())
                    .append("keyed", table.owner.entries == table);
        }
        List<Document> columns = new ArrayList<>();
        saveColumns(table.root(), columns);
        return saved.append("longId", table.keys.get(0).type == ColumnType.LONG_ID)
                .append("extra", table.extra() != null)
                .append("columns", columns);
    }

    private static void saveColumns(Field field, List<Document> saved) {
        field.columnsByKind.forEach((kind, column) -> saved.add(new Document("name", column.name)
                .append("path", field.path())
                .append("kind", kind)
                .append("type", column.type.name())
                .append("width", column.width)
                .append("mustStayFloat", column.mustStayFloat)));
        field.children.values().forEach(child -> saveColumns(child, saved));
    }

    private static void restoreTable(Document saved, CollectionMapping collection) {
        Table table = collection.table();
        if (saved.containsKey("parent")) {
            Table parent = collection.tables.get(saved.getInteger("parent"));
            table = collection.attach(field(parent, saved), saved.getBoolean("keyed"));
        }
        table.name(saved.getString("name"));
        collection.schema.names.reserve(table.name());
        for (Document item : saved.getList("columns", Document.class)) {
            ColumnType type = ColumnType.valueOf(item.getString("type"));
            SqlColumn column = table.attach(field(table, item), item.getString("kind"), item.getString("name"), type);
            column.width = item.getInteger("width");
            column.mustStayFloat = item.getBoolean("mustStayFloat");
        }
        if (saved.getBoolean("longId")) {
            table.widenId();
        }
        if (saved.getBoolean("extra")) {
            table.needExtra();
        }
        table.keys.forEach(column -> column.declaredType = column.type);
        table.columns.forEach(column -> column.declaredType = column.type);
        table.declared = true;
    }

    private static void restoreIndex(Document saved, CollectionMapping collection) {
        Index index = new Index(
                saved.getString("name"), saved.get("key", Document.class).toBsonDocument());
        index.built = index.wanted(collection);
        if (index.built != null) {
            index.sqlName = saved.getString("sqlName");
            collection.schema.names.reserve(index.sqlName);
        }
        collection.indexes.put(index.name, index);
    }

    private static Field field(Table table, Document saved) {
        Field field = table.root();
        for (String step : saved.getList("path", String.class)) {
            field = field.child(step);
        }
        return field;
    }
}
