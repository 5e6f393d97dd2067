package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;

/**
 * A column, and the values that go to it.
 *
 * @param path from the document down, with {@code []} for an array's elements and {@code *} for keys that are values
 * @param kind of value; or {@code id}, {@code position}, {@code key} or {@code extra} for Relay's own columns
 */
public record ColumnMapping(String path, String kind, String table, String column, String type) {
    /** All of a collection's columns. */
    public static List<ColumnMapping> of(CollectionMapping collection) {
        List<ColumnMapping> places = new ArrayList<>();
        for (Table table : collection.tables) {
            places.add(of("_id", "id", table, table.keys.get(0)));
            Table level = table;
            for (Field owner = table.owner; owner != null; owner = level.owner) {
                SqlColumn key = table.keys.get(level.keys.size() - 1);
                places.add(of(path(level.root()), key.type == ColumnType.KEY ? "key" : "position", table, key));
                level = owner.table;
            }
            table.root()
                    .forEachField(field -> field.columnsByKind.forEach(
                            (kind, column) -> places.add(of(path(field), kind, table, column))));
            SqlColumn extra = table.extra();
            if (extra != null) {
                places.add(of(path(table.root()), "extra", table, extra));
            }
        }
        return places;
    }

    private static ColumnMapping of(String path, String kind, Table table, SqlColumn column) {
        return new ColumnMapping(path, kind, table.name(), column.name, table.collection.dialect.typeName(column.type));
    }

    static String path(Field field) {
        Field owner = field.table.owner;
        List<String> steps = field.path();
        if (owner != null) {
            steps.add(0, path(owner) + (owner.entries == field.table ? ".*" : "[]"));
        }
        return String.join(".", steps);
    }
}
