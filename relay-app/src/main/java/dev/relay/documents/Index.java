package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** A MongoDB index and its counterpart in SQL, which is never unique: the two differ on NULL, arrays and kinds. */
final class Index {
    /** MySQL's limit. */
    private static final int MAX_PARTS = 16;

    /** One column of the key. */
    record Part(Table table, SqlColumn column, boolean descending) {
        String order() {
            return descending ? " DESC" : "";
        }
    }

    /** An index as SQL has it. */
    record Shape(Table table, String key) {}

    final String name;
    final BsonDocument key;

    /** What the server has, and under which name; null until it has been built. */
    @Nullable
    Shape built;

    String sqlName = "";

    Index(String name, BsonDocument key) {
        this.name = name;
        this.key = key;
    }

    /** Not a text, geospatial or wildcard index. */
    static boolean isOrdinary(BsonDocument key) {
        return key.keySet().stream().noneMatch(path -> path.endsWith("$**"))
                && key.values().stream().allMatch(type -> !type.isString() || type.equals(new BsonString("hashed")));
    }

    /** An index on the leading fields that have columns, all in one table. Null if there is nothing to index yet. */
    @Nullable
    Shape wanted(CollectionMapping collection) {
        List<Part> parts = parts(collection);
        boolean onlyId = parts.size() == 1 && parts.get(0).column().name.equals("_id");
        return parts.isEmpty() || onlyId ? null : new Shape(parts.get(0).table(), collection.dialect.indexKey(parts));
    }

    List<Part> parts(CollectionMapping collection) {
        List<Part> parts = new ArrayList<>();
        for (Map.Entry<String, BsonValue> member : key.entrySet()) {
            BsonValue direction = member.getValue();
            Part part = find(
                    collection.table(),
                    member.getKey(),
                    direction.isNumber() && direction.asNumber().doubleValue() < 0);
            if (part == null
                    || parts.size() == MAX_PARTS
                    || (!parts.isEmpty() && part.table() != parts.get(0).table())) {
                break;
            }
            parts.add(part);
        }
        return parts;
    }

    void release(Schema schema) {
        if (built != null) {
            schema.names.release(sqlName);
            built = null;
        }
    }

    /** As in MongoDB, a path passes through arrays. */
    private static @Nullable Part find(Table table, String path, boolean descending) {
        if (path.equals("_id")) {
            return new Part(table, table.keys.get(0), descending);
        }
        Field field = table.root();
        for (String step : path.split("\\.", -1)) {
            boolean inElements = field.elements != null && !field.children.containsKey(step);
            field = (inElements && field.elements != null ? field.elements.root() : field).child(step);
        }
        Field holder = field.columnsByKind.isEmpty() && field.elements != null ? field.elements.root() : field;
        return holder.columnsByKind.values().stream()
                .findFirst()
                .map(column -> new Part(holder.table, column, descending))
                .orElse(null);
    }
}
