package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Turns documents into rows, and grows the mapping as they need. Apply {@link Ddl#catchUp} before writing the rows. */
public record Flattener(CollectionMapping collection, Consumer<SqlRow> begun, Consumer<SqlRow> finished) {

    /** All rows of a document, parents before their children. */
    public static List<SqlRow> document(CollectionMapping collection, BsonValue id, BsonDocument document) {
        List<SqlRow> rows = new ArrayList<>();
        new Flattener(collection, rows::add, row -> {}).putRoot(id, document, null);
        return rows;
    }

    /**
     * Hands over each row once it is complete, children before their parents. One document can have a million.
     *
     * @param original its BSON, if the document lacks something that those bytes have
     */
    public static void stream(
            CollectionMapping collection,
            BsonValue id,
            BsonDocument document,
            @Nullable BsonBinary original,
            Consumer<SqlRow> rows) {
        new Flattener(collection, row -> {}, rows).putRoot(id, document, original);
    }

    /** Adds one field's value to a row, and returns the child rows that hold the rest of it. */
    public static List<SqlRow> field(SqlRow row, Field field, BsonValue value) {
        List<SqlRow> rows = new ArrayList<>();
        new Flattener(row.table().collection, rows::add, child -> {}).put(row, field, value);
        return rows;
    }

    private void putRoot(BsonValue id, BsonDocument document, @Nullable BsonBinary original) {
        RowId rowId = collection.id(id);
        SqlRow row = SqlRow.of(collection, rowId);
        Field root = collection.table().root();
        if (rowId.digest()) {
            row.extra().put(root.child("_id"), id);
        }
        if (original != null) {
            row.extra().put(root.child("$bson"), original);
        }
        begun.accept(row);
        for (Map.Entry<String, BsonValue> member : document.entrySet()) {
            if (!member.getKey().equals("_id")) {
                put(row, root.child(member.getKey()), member.getValue());
            }
        }
        finished.accept(row);
    }

    private void put(SqlRow row, Field field, BsonValue value) {
        boolean placed = switch (value.getBsonType()) {
            case NULL, UNDEFINED -> true;
            case DOCUMENT -> putDocument(row, field, value.asDocument());
            case ARRAY -> putArray(row, field, value.asArray());
            default -> putScalar(row, field, value);
        };
        if (!placed) {
            row.extra().put(field, value);
        }
    }

    private boolean putDocument(SqlRow row, Field field, BsonDocument document) {
        if (field.isTooDeep()) {
            return false;
        }
        for (Map.Entry<String, BsonValue> member : document.entrySet()) {
            Table entries = collection.entriesOf(field, member.getKey());
            if (entries == null) {
                put(row, field.child(member.getKey()), member.getValue());
            } else {
                putChild(row.child(entries, new BsonString(member.getKey())), member.getValue());
            }
        }
        return true;
    }

    private boolean putArray(SqlRow row, Field field, BsonArray array) {
        Table elements = collection.elementsOf(field);
        if (elements == null) {
            return false;
        }
        for (int position = 0; position < array.size(); position++) {
            putChild(row.child(elements, new BsonInt32(position)), array.get(position));
        }
        return true;
    }

    private void putChild(SqlRow child, BsonValue value) {
        begun.accept(child);
        put(child, child.table().root(), value);
        finished.accept(child);
    }

    private static boolean putScalar(SqlRow row, Field field, BsonValue value) {
        SqlColumn column = field.isTooDeep() ? null : ColumnChoice.columnFor(field, value);
        return column != null && row.cells().add(new SqlRow.Cell(column, value));
    }
}
