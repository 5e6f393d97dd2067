package dev.relay.documents;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.bson.BsonValue;

/**
 * Statements about rows. An update may concern a document from before the oplog's start, which has no rows, so whatever
 * it adds to a child table depends on the parent's row being there.
 */
public record RowSql(Dialect dialect) {
    private static final Comparator<SqlRow.Cell> BY_NAME =
            (first, second) -> first.column().name().compareTo(second.column().name());

    public String insert(SqlRow row) {
        StringBuilder values = new StringBuilder(256);
        return into(row, values).append(" VALUES (").append(values).append(')').toString();
    }

    public String insertUnder(SqlRow ancestor, SqlRow row) {
        StringBuilder values = new StringBuilder(256);
        return into(row, values) + " SELECT " + values + from(ancestor.table(), ancestor);
    }

    public String insertIfMissing(SqlRow owner, SqlRow entry) {
        return insertUnder(owner, entry) + " AND NOT EXISTS (SELECT 1" + from(entry.table(), entry) + ")";
    }

    /** Gives an array a row for each position up to the last. MongoDB pads with nulls, and does not log that it did. */
    public String extend(SqlRow parent, Table elements, int last) {
        StringJoiner columns = new StringJoiner(", ");
        elements.keys().forEach(key -> columns.add(key.sql()));
        StringJoiner values = new StringJoiner(", ");
        parent.key().forEach(value -> values.add(dialect.literal(value)));
        String length = "SELECT COALESCE(MAX(" + position(elements) + ") + 1, 0) AS lo" + from(elements, parent);
        return "INSERT INTO " + elements.sql() + " (" + columns + ") SELECT " + values + ", n FROM "
                + dialect.series(length, last) + " WHERE EXISTS (SELECT 1" + from(parent.table(), parent) + ")";
    }

    public String update(SqlRow row, Map<String, String> assignments) {
        StringJoiner set = new StringJoiner(", ");
        assignments.forEach((column, value) -> set.add(column + " = " + value));
        return "UPDATE " + row.table().sql() + " SET " + set + where(row);
    }

    /** Deletes from a table the given row, or the rows under it. */
    public String delete(Table table, SqlRow row) {
        return "DELETE" + from(table, row);
    }

    /** The same, only for the elements of an array from a position on. */
    public String deleteFrom(int first, Table elements, Table table, SqlRow parent) {
        return delete(table, parent) + " AND " + position(elements) + " >= " + first;
    }

    private StringBuilder into(SqlRow row, StringBuilder values) {
        List<SqlRow.Cell> cells = new ArrayList<>(row.cells());
        SqlColumn extra = row.table().extra();
        if (extra != null && !row.extra().isEmpty()) {
            cells.add(new SqlRow.Cell(extra, row.extra().value()));
        }
        cells.sort(BY_NAME);
        StringBuilder sql = new StringBuilder(512)
                .append("INSERT INTO ")
                .append(row.table().sql())
                .append(" (");
        for (int i = 0; i < row.key().size(); i++) {
            append(sql, values, row.table().keys().get(i), row.key().get(i));
        }
        for (SqlRow.Cell cell : cells) {
            append(sql, values, cell.column(), cell.value());
        }
        return sql.append(')');
    }

    private void append(StringBuilder columns, StringBuilder values, SqlColumn column, BsonValue value) {
        if (!values.isEmpty()) {
            columns.append(", ");
            values.append(", ");
        }
        columns.append(column.sql());
        values.append(dialect.literal(value));
    }

    private String from(Table table, SqlRow row) {
        return " FROM " + table.sql() + where(row);
    }

    private String where(SqlRow row) {
        StringJoiner where = new StringJoiner(" AND ", " WHERE ", "");
        for (int i = 0; i < row.key().size(); i++) {
            where.add(row.table().keys().get(i).sql() + " = "
                    + dialect.literal(row.key().get(i)));
        }
        return where.toString();
    }

    private static String position(Table elements) {
        return elements.keys().get(elements.keys().size() - 1).sql();
    }
}
