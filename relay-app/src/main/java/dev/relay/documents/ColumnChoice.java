package dev.relay.documents;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** The one place that decides a column's type: the narrowest that holds every value so far exactly. */
final class ColumnChoice {
    private ColumnChoice() {}

    /** Finds, adds or widens the column for a scalar. Null if no column can hold it. */
    static @Nullable SqlColumn columnFor(Field field, BsonValue value) {
        Dialect dialect = field.table.collection.dialect;
        ValueKind kind = ValueKind.of(value);
        SqlColumn column = field.columnsByKind.get(kind.name());
        ColumnType needed = typeFor(value, column == null ? dialect.firstType(kind) : column.type, dialect);
        if (needed == null) {
            return null;
        }
        if (column == null) {
            column = field.table.addColumn(field, kind, needed);
        } else if (needed != column.type && (column.mustStayFloat || !field.table.widen(column, needed))) {
            return null;
        }
        if (column != null && needed == ColumnType.FLOAT && !dialect.holdsAsDecimal(value)) {
            column.mustStayFloat = true;
        }
        if (column != null && dialect.tracksWidths()) {
            measure(column, value, field.table.collection);
        }
        return column;
    }

    /** The width doubles, so that the mapping changes only a few times for each column. */
    private static void measure(SqlColumn column, BsonValue value, CollectionMapping collection) {
        int bytes = 0;
        if (column.type == ColumnType.BYTES) {
            bytes = value.asBinary().getData().length;
        } else if (column.type == ColumnType.TEXT && column.width < SqlColumn.WIDEST && !value.isObjectId()) {
            String text = Dialect.plain(value);
            bytes = 3 * text.length() <= column.width ? 0 : text.getBytes(UTF_8).length;
        }
        while (bytes > column.width && column.width < SqlColumn.WIDEST) {
            column.width *= 2;
            collection.changed = true;
        }
    }

    private static @Nullable ColumnType typeFor(BsonValue value, ColumnType current, Dialect dialect) {
        return switch (value.getBsonType()) {
            case STRING, SYMBOL -> textType(Texts.of(value), current);
            case INT32, INT64, DOUBLE, DECIMAL128 -> numberType(value, current, dialect);
            case DATE_TIME -> dialect.limits.holdsDate(value.asDateTime().getValue()) ? current : null;
            default -> current;
        };
    }

    private static @Nullable ColumnType textType(String text, ColumnType current) {
        if (!Texts.isStorable(text)) {
            return null;
        }
        return Texts.isLongerThan(text, ColumnType.SHORT_TEXT_LENGTH) ? ColumnType.TEXT : current;
    }

    private static @Nullable ColumnType numberType(BsonValue number, ColumnType current, Dialect dialect) {
        if (!Numbers.isFinite(number)) {
            return dialect.holdsAsDecimal(number) ? current : null;
        }
        if (current == ColumnType.FLOAT && Numbers.fitsFloat(number)) {
            return current;
        }
        return dialect.holdsAsDecimal(number) ? ColumnType.DECIMAL : null;
    }
}
