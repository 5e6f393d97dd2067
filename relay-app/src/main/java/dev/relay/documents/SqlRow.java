package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** One row, or the part of one that an update sets. Columns without a cell are NULL. */
public final class SqlRow {
    /** A value that its column holds exactly. */
    public record Cell(SqlColumn column, BsonValue value) {}

    private final Table table;
    private final List<BsonValue> key;
    private final List<Cell> cells = new ArrayList<>();
    private final Extra extra = new Extra();

    private SqlRow(Table table, List<BsonValue> key) {
        this.table = table;
        this.key = key;
    }

    /** The document's own row. */
    public static SqlRow of(CollectionMapping collection, RowId id) {
        return new SqlRow(collection.table(), List.of(new BsonString(id.text()))).fitId();
    }

    /** The row of a child table at a position or key under this one. */
    public SqlRow child(Table childTable, BsonValue positionOrKey) {
        List<BsonValue> childKey = new ArrayList<>(key.size() + 1);
        childKey.addAll(key);
        childKey.add(positionOrKey);
        return new SqlRow(childTable, childKey).fitId();
    }

    /** The same row without its cells. */
    public SqlRow blank() {
        return new SqlRow(table, key);
    }

    public Table table() {
        return table;
    }

    /** Values for {@link Table#keys}. */
    public List<BsonValue> key() {
        return key;
    }

    /** The cells, apart from the key and {@code _extra}. */
    public List<Cell> cells() {
        return cells;
    }

    public Extra extra() {
        return extra;
    }

    /** A value, or null, for each of {@link Table#allColumns}. */
    public @Nullable BsonValue[] values() {
        @Nullable BsonValue[] values = key.toArray(new BsonValue[key.size() + table.columns.size()]);
        for (Cell cell : cells) {
            values[key.size() + cell.column().ordinal] = cell.value();
        }
        if (!extra.isEmpty()) {
            values[key.size() + table.needExtra().ordinal] = extra.value();
        }
        return values;
    }

    private SqlRow fitId() {
        if (Texts.isLongerThan(Texts.of(key.get(0)), ColumnType.SHORT_TEXT_LENGTH)) {
            table.widenId();
        }
        return this;
    }
}
