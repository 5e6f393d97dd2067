package dev.relay.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A collection's own table, or a child table with a row for each element of an array or entry of a sub-document. */
public final class Table {
    /** Both servers allow more, but MariaDB also limits the total length of the columns' names. */
    private static final int MAX_COLUMNS = 500;

    final CollectionMapping collection;
    final List<SqlColumn> keys = new ArrayList<>();
    final List<SqlColumn> columns = new ArrayList<>();
    final Names columnNames = new Names();

    /** The field, in the parent table, whose parts this table holds. */
    final @Nullable Field owner;

    /** Whether the server has this table. */
    boolean declared;

    private final Dialect dialect;
    private final Field root;
    private String name = "";
    private String sql = "";
    private @Nullable SqlColumn extra;
    private int rowBytes;
    private int shortTexts;

    Table(CollectionMapping collection, @Nullable Field owner, boolean keyed) {
        this.collection = collection;
        this.dialect = collection.dialect;
        this.owner = owner;
        keys.add(new SqlColumn("_id", dialect.live ? ColumnType.LONG_ID : ColumnType.SHORT_TEXT, dialect));
        if (owner != null) {
            keys.addAll(owner.table.keys.stream()
                    .skip(1)
                    .map(key -> new SqlColumn(key.name, key.type, dialect))
                    .toList());
            String own = (keyed ? "_key" : "_pos") + keys.size();
            keys.add(new SqlColumn(own, keyed ? ColumnType.KEY : ColumnType.POSITION, dialect));
        }
        // In every table, so that a reader can take any column with such a name for a part of the key.
        columnNames.reserve("_id");
        for (int level = 1; level <= CollectionMapping.MAX_NESTED_TABLES; level++) {
            columnNames.reserve("_pos" + level);
            columnNames.reserve("_key" + level);
        }
        columnNames.reserve(Extra.COLUMN);
        dialect.limits.systemColumns().forEach(columnNames::reserve);
        this.root = new Field(this);
    }

    /** The name with its schema, quoted if need be. */
    public String sql() {
        return sql;
    }

    /** The primary key: {@code _id}, then a position or key for each level of nesting. */
    public List<SqlColumn> keys() {
        return keys;
    }

    /** The key, then the other columns, in the order of {@link SqlRow#values}. */
    public List<SqlColumn> allColumns() {
        return Stream.concat(keys.stream(), columns.stream()).toList();
    }

    public boolean isDeclared() {
        return declared;
    }

    public Field root() {
        return root;
    }

    /** The {@code _extra} column, once a row has needed it. */
    public @Nullable SqlColumn extra() {
        return extra;
    }

    public String name() {
        return name;
    }

    void name(String newName) {
        name = newName;
        sql = collection.schema.qualify(newName);
    }

    SqlColumn needExtra() {
        if (extra == null) {
            extra = new SqlColumn(Extra.COLUMN, ColumnType.TEXT, dialect);
            extra.ordinal = columns.size();
            columns.add(extra);
            collection.changed = true;
        }
        return extra;
    }

    /** Returns null if the table is full. */
    @Nullable
    SqlColumn addColumn(Field field, ValueKind kind, ColumnType wanted) {
        boolean bounded = wanted == ColumnType.SHORT_TEXT;
        ColumnType type = bounded && shortTexts >= dialect.limits.shortTextColumns() ? ColumnType.TEXT : wanted;
        if (columns.size() >= MAX_COLUMNS || rowBytes + dialect.rowBytes(type) > dialect.limits.rowBytes()) {
            return null;
        }
        String label = field.columnsByKind.isEmpty() ? field.label() : field.label() + "__" + kind.name();
        return attach(field, kind.name(), columnNames.claim(label), type);
    }

    SqlColumn attach(Field field, String kind, String columnName, ColumnType type) {
        SqlColumn column = new SqlColumn(columnName, type, dialect);
        columnNames.reserve(columnName);
        column.ordinal = columns.size();
        columns.add(column);
        field.columnsByKind.put(kind, column);
        field.remember();
        count(type, 1);
        return column;
    }

    /** Returns false if a row with the wider column might not fit. */
    boolean widen(SqlColumn column, ColumnType type) {
        if (rowBytes - dialect.rowBytes(column.type) + dialect.rowBytes(type) > dialect.limits.rowBytes()) {
            return false;
        }
        count(column.type, -1);
        count(type, 1);
        column.type = type;
        return true;
    }

    void widenId() {
        collection.changed |= keys.get(0).type != ColumnType.LONG_ID;
        keys.get(0).type = ColumnType.LONG_ID;
    }

    private void count(ColumnType type, int change) {
        rowBytes += change * dialect.rowBytes(type);
        shortTexts += type == ColumnType.SHORT_TEXT ? change : 0;
        collection.changed = true;
    }
}
