package dev.relay.documents;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A path within the rows of one table, and where its values go: a column for each kind of scalar, a table for the
 * elements of arrays, and a table for the entries whose keys are values. Only fields that have one of those, or lead to
 * one, are remembered, so the caps on columns and tables bound the memory too.
 */
public final class Field {
    /** Paths are repeated in {@code _extra} for each value under them. Past this length a value is kept in one piece. */
    private static final int MAX_PATH_LENGTH = 1024;

    final Table table;
    final Map<String, Field> children = new LinkedHashMap<>();
    final Map<String, SqlColumn> columnsByKind = new LinkedHashMap<>();

    @Nullable
    Table elements;

    @Nullable
    Table entries;

    private final @Nullable Field parent;
    private final String name;
    private final int pathLength;

    /** The row as a whole: the document, or one element of an array. */
    Field(Table table) {
        this(table, null, "value", 0);
    }

    private Field(Table table, @Nullable Field parent, String name, int pathLength) {
        this.table = table;
        this.parent = parent;
        this.name = name;
        this.pathLength = pathLength;
    }

    public Field child(String childName) {
        Field known = children.get(childName);
        return known != null ? known : new Field(table, this, childName, pathLength + 1 + childName.length());
    }

    public boolean isWholeRow() {
        return parent == null;
    }

    /** Whether values here go to {@code _extra} in one piece. */
    public boolean isTooDeep() {
        return pathLength > MAX_PATH_LENGTH;
    }

    /** Whether it has held a sub-document with ordinary fields. */
    public boolean hasChildren() {
        return !children.isEmpty();
    }

    public @Nullable Table elements() {
        return elements;
    }

    public @Nullable Table entries() {
        return entries;
    }

    /** Visits the columns of this field and of the fields inside it. */
    public void forEachColumn(Consumer<SqlColumn> visitor) {
        forEachField(field -> field.columnsByKind.values().forEach(visitor));
    }

    /** Visits this field and those inside it that are in the same table. */
    void forEachField(Consumer<Field> visitor) {
        visitor.accept(this);
        children.values().forEach(child -> child.forEachField(visitor));
    }

    /** Visits the tables that hold parts of this field's value, at any depth. */
    public void forEachTable(Consumer<Table> visitor) {
        for (Table nested : new Table[] {elements, entries}) {
            if (nested != null) {
                visitor.accept(nested);
                nested.root().forEachTable(visitor);
            }
        }
        children.values().forEach(child -> child.forEachTable(visitor));
    }

    /** The SQL name that this field's first column would get. It is never that of another field's column. */
    public String usualColumn() {
        return table.collection.dialect.identifier(table.columnNames.next(label()));
    }

    /** The path from the document down, quoted for a message. */
    public String mention() {
        List<String> steps = path();
        for (Field above = table.owner; above != null; above = above.table.owner) {
            steps.addAll(0, above.path());
        }
        return ExtendedJson.mention(String.join(".", steps));
    }

    /** Names from the row down to this field. */
    List<String> path() {
        if (parent == null) {
            return new ArrayList<>();
        }
        List<String> path = parent.path();
        path.add(name);
        return path;
    }

    String name() {
        return name;
    }

    String label() {
        return parent == null ? name : String.join("__", path());
    }

    void remember() {
        if (parent != null && parent.children.putIfAbsent(name, this) == null) {
            parent.remember();
        }
    }
}
