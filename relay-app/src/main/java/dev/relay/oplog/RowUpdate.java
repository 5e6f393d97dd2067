package dev.relay.oplog;

import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Field;
import dev.relay.documents.Flattener;
import dev.relay.documents.RowSql;
import dev.relay.documents.SqlColumn;
import dev.relay.documents.SqlRow;
import dev.relay.documents.Table;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;

/**
 * Translates the edits to one row and the rows under it. The old value is unknown, so setting a field first clears
 * every place where the mapping could have put it.
 */
final class RowUpdate {
    private final CollectionMapping collection;

    private final RowSql sql;
    private final List<String> statements;
    private final SqlRow row;
    private final boolean mayHaveExtra;
    private final Map<String, String> assignments = new TreeMap<>();
    private final List<Field> cleared = new ArrayList<>();

    private RowUpdate(CollectionMapping collection, RowSql sql, List<String> statements, SqlRow row) {
        this.collection = collection;
        this.sql = sql;
        this.statements = statements;
        this.row = row;
        this.mayHaveExtra = row.table().extra() != null || !collection.isComplete();
    }

    static List<String> statements(CollectionMapping collection, RowSql sql, SqlRow row, Edit edit) {
        List<String> statements = new ArrayList<>();
        new RowUpdate(collection, sql, statements, row).run(edit);
        return statements;
    }

    private void run(Edit edit) {
        apply(row.table().root(), edit);
        row.cells()
                .forEach(cell ->
                        assignments.put(cell.column().sql(), sql.dialect().literal(cell.value())));
        SqlColumn extra = row.table().extra();
        if (extra != null && !cleared.isEmpty()) {
            assignExtra(extra.sql());
        }
        if (!assignments.isEmpty()) {
            statements.add(sql.update(row, assignments));
        }
    }

    private void assignExtra(String column) {
        if (!mayHaveExtra || cleared.get(0).isWholeRow()) {
            assignments.put(
                    column,
                    row.extra().isEmpty()
                            ? "NULL"
                            : sql.dialect().literal(row.extra().value()));
            return;
        }
        for (String step : row.extra().replacing(cleared, sql.dialect())) {
            String earlier = assignments.put(column, step);
            if (earlier != null) {
                statements.add(sql.update(row, Map.of(column, earlier)));
            }
        }
    }

    private void apply(Field field, Edit edit) {
        if (edit instanceof Edit.Put put) {
            put(field, put.value());
        } else if (edit instanceof Edit.Fields fields) {
            applyInDocument(field, fields.edits());
        } else if (edit instanceof Edit.Elements elements) {
            applyInArray(field, elements);
        } else if (edit instanceof Edit.Steps steps) {
            apply(field, resolve(field, steps));
        } else {
            clear(field, true);
        }
    }

    private void put(Field field, BsonValue value) {
        if (!collection.isComplete()) {
            // The child tables that the value needs may be new to the mapping and still have the old value's rows.
            Flattener.field(row.blank(), field, value);
        }
        clear(field, value.isNull());
        Flattener.field(row, field, value).forEach(child -> statements.add(sql.insertUnder(row, child)));
    }

    private void clear(Field field, boolean staysEmpty) {
        cleared.add(field);
        int before = assignments.size() + statements.size();
        field.forEachColumn(column -> assignments.put(column.sql(), "NULL"));
        field.forEachTable(table -> statements.add(sql.delete(table, row)));
        boolean unknown = before == assignments.size() + statements.size();
        if (unknown && staysEmpty && !collection.isComplete()) {
            // The table was created elsewhere, so it may have a column that this oplog has never set.
            assignments.put(field.usualColumn(), "NULL");
        }
    }

    private void applyInDocument(Field field, Map<String, Edit> edits) {
        if (field.isTooDeep()) {
            throw insideExtra(field);
        }
        edits.forEach((name, edit) -> {
            Table entries = collection.entriesOf(field, name);
            if (entries == null) {
                apply(field.child(name), edit);
            } else {
                applyToEntry(row.child(entries, new BsonString(name)), edit);
            }
        });
    }

    private void applyToEntry(SqlRow entry, Edit edit) {
        if (edit instanceof Edit.Remove) {
            statements.add(sql.delete(entry.table(), entry));
            entry.table().root().forEachTable(table -> statements.add(sql.delete(table, entry)));
            return;
        }
        if (edit.creates()) {
            statements.add(sql.insertIfMissing(row, entry));
        }
        applyToChild(entry, edit);
    }

    private void applyInArray(Field field, Edit.Elements array) {
        Table elements = collection.elementsOf(field);
        if (elements == null) {
            throw insideExtra(field);
        }
        array.length().ifPresent(length -> {
            statements.add(sql.deleteFrom(length, elements, elements, row));
            elements.root().forEachTable(table -> statements.add(sql.deleteFrom(length, elements, table, row)));
        });
        int last = array.length().orElse(0) - 1;
        for (Map.Entry<Integer, Edit> element : array.edits().entrySet()) {
            last = element.getValue().creates() ? Math.max(last, element.getKey()) : last;
        }
        if (last >= 0) {
            statements.add(sql.extend(row, elements, last));
        }
        array.edits().forEach((position, edit) -> applyToChild(row.child(elements, new BsonInt32(position)), edit));
    }

    private void applyToChild(SqlRow child, Edit edit) {
        new RowUpdate(collection, sql, statements, child).run(edit);
    }

    /** In {@code tags.0}, the 0 is a position or a key. Only what the field has held so far can tell. */
    private Edit resolve(Field field, Edit.Steps steps) {
        if (!steps.edits().keySet().stream().allMatch(Edits::isPosition)) {
            return new Edit.Fields(steps.edits());
        }
        boolean array = field.elements() != null;
        boolean keyed = field.entries() != null;
        boolean both = array && (keyed || field.hasChildren());
        boolean neverAnArray = !array && collection.isComplete() && collection.hasRoomUnder(field);
        if (neverAnArray || (keyed && !array)) {
            return new Edit.Fields(steps.edits());
        }
        if (both || !array) {
            throw Failure.needsPerson("the update has a number in a path after " + field.mention()
                    + ", and without the earlier document there is no telling an array's position from a field's name."
                    + (both
                            ? " The field has held both"
                            : " Start from the document's insert, or continue with --state"));
        }
        Map<Integer, Edit> edits = new TreeMap<>();
        steps.edits().forEach((step, edit) -> Edits.add(edits, Edits.position(step), edit));
        return new Edit.Elements(OptionalInt.empty(), edits);
    }

    private static Failure insideExtra(Field field) {
        return Failure.needsPerson(
                "the update changes a part of " + field.mention()
                        + ", which is past the caps and kept whole in _extra. That cannot be translated without the earlier document");
    }
}
