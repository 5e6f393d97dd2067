package dev.relay.documents;

import java.util.List;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Saves the declared part of a {@link MappingCatalog} as a document, and restores it. The DDL must have caught up. */
public final class CatalogCodec {
    private CatalogCodec() {}

    public static BsonDocument save(MappingCatalog catalog) {
        BsonArray schemas = new BsonArray();
        for (Schema schema : catalog.schemas.values()) {
            schemas.add(named(schema.name)
                    .append("database", new BsonString(schema.database))
                    .append("declared", BsonBoolean.valueOf(schema.declared))
                    .append("mayExist", BsonBoolean.valueOf(schema.mayExist)));
        }
        List<BsonDocument> collections = catalog.collections.values().stream()
                .filter(CollectionMapping::isDeclared)
                .map(CatalogCodec::save)
                .toList();
        return new BsonDocument("schemas", schemas).append("collections", new BsonArray(collections));
    }

    public static MappingCatalog restore(BsonDocument saved, Dialect dialect) {
        MappingCatalog catalog = new MappingCatalog(dialect);
        for (BsonDocument item : list(saved, "schemas")) {
            Schema schema = new Schema(dialect, text(item, "database"), text(item, "name"));
            schema.declared = item.getBoolean("declared").getValue();
            schema.mayExist = item.getBoolean("mayExist").getValue();
            catalog.schemas.put(schema.database, schema);
            catalog.schemaNames.reserve(schema.name);
        }
        for (BsonDocument item : list(saved, "collections")) {
            var collection = new CollectionMapping(catalog.schema(text(item, "database")), text(item, "name"));
            collection.plainIdKind = item.containsKey("idKind") ? text(item, "idKind") : null;
            collection.hexIdKind = item.containsKey("hexIdKind") ? text(item, "hexIdKind") : null;
            collection.adopted = item.getBoolean("adopted").getValue();
            list(item, "tables").forEach(table -> restoreTable(table, collection));
            list(item, "indexes").forEach(index -> restoreIndex(index, collection));
            catalog.collections.put(collection.namespace(), collection);
        }
        return catalog;
    }

    private static BsonDocument save(CollectionMapping collection) {
        BsonDocument saved = named(collection.name)
                .append("database", new BsonString(collection.schema.database))
                .append("adopted", BsonBoolean.valueOf(collection.adopted));
        if (collection.plainIdKind != null) {
            saved.append("idKind", new BsonString(collection.plainIdKind));
        }
        if (collection.hexIdKind != null) {
            saved.append("hexIdKind", new BsonString(collection.hexIdKind));
        }
        BsonArray indexes = new BsonArray();
        for (Index index : collection.indexes.values()) {
            indexes.add(named(index.name).append("key", index.key).append("sqlName", new BsonString(index.sqlName)));
        }
        List<BsonDocument> tables =
                collection.tables.stream().map(CatalogCodec::save).toList();
        return saved.append("tables", new BsonArray(tables)).append("indexes", indexes);
    }

    private static BsonDocument save(Table table) {
        BsonDocument saved = named(table.name());
        if (table.owner != null) {
            saved.append("parent", new BsonInt32(table.collection.tables.indexOf(table.owner.table)))
                    .append("path", path(table.owner))
                    .append("keyed", BsonBoolean.valueOf(table.owner.entries == table));
        }
        BsonArray columns = new BsonArray();
        saveColumns(table.root(), columns);
        return saved.append("longId", BsonBoolean.valueOf(table.keys.get(0).type == ColumnType.LONG_ID))
                .append("extra", BsonBoolean.valueOf(table.extra() != null))
                .append("columns", columns);
    }

    private static void saveColumns(Field field, BsonArray saved) {
        field.columnsByKind.forEach((kind, column) -> saved.add(named(column.name)
                .append("path", path(field))
                .append("kind", new BsonString(kind))
                .append("type", new BsonString(column.type.name()))
                .append("width", new BsonInt32(column.width))
                .append("mustStayFloat", BsonBoolean.valueOf(column.mustStayFloat))));
        field.children.values().forEach(child -> saveColumns(child, saved));
    }

    private static void restoreTable(BsonDocument saved, CollectionMapping collection) {
        Table table = collection.table();
        if (saved.containsKey("parent")) {
            Table parent = collection.tables.get(saved.getInt32("parent").getValue());
            table = collection.attach(
                    field(parent, saved), saved.getBoolean("keyed").getValue());
        }
        table.name(text(saved, "name"));
        collection.schema.names.reserve(table.name());
        for (BsonDocument item : list(saved, "columns")) {
            ColumnType type = ColumnType.valueOf(text(item, "type"));
            SqlColumn column = table.attach(field(table, item), text(item, "kind"), text(item, "name"), type);
            column.width = item.getInt32("width").getValue();
            column.mustStayFloat = item.getBoolean("mustStayFloat").getValue();
        }
        if (saved.getBoolean("longId").getValue()) {
            table.widenId();
        }
        if (saved.getBoolean("extra").getValue()) {
            table.needExtra();
        }
        table.keys.forEach(column -> column.declaredType = column.type);
        table.columns.forEach(column -> column.declaredType = column.type);
        table.declared = true;
    }

    private static void restoreIndex(BsonDocument saved, CollectionMapping collection) {
        Index index = new Index(text(saved, "name"), saved.getDocument("key"));
        index.built = index.wanted(collection);
        if (index.built != null) {
            index.sqlName = text(saved, "sqlName");
            collection.schema.names.reserve(index.sqlName);
        }
        collection.indexes.put(index.name, index);
    }

    private static BsonArray path(Field field) {
        return new BsonArray(field.path().stream().map(BsonString::new).toList());
    }

    private static Field field(Table table, BsonDocument saved) {
        Field field = table.root();
        for (BsonValue step : saved.getArray("path")) {
            field = field.child(step.asString().getValue());
        }
        return field;
    }

    private static BsonDocument named(String name) {
        return new BsonDocument("name", new BsonString(name));
    }

    private static String text(BsonDocument document, String key) {
        return document.getString(key).getValue();
    }

    private static List<BsonDocument> list(BsonDocument document, String key) {
        return document.getArray(key).stream().map(BsonValue::asDocument).toList();
    }
}
