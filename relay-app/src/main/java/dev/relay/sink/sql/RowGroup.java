package dev.relay.sink.sql;

import dev.relay.documents.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Some documents of one collection, and their new rows. It is filled on one thread, and then written on another. */
final class RowGroup {
    /** The load is made with the first row, since the mapping may grow while the group is being written. */
    private record Rows(Load load, List<@Nullable BsonValue[]> values) {}

    private static final int ROWS_READ_FOR_ONE_WRITTEN = 4;
    private static final int COLUMNS_OF_ONE_ROW = 50;

    private final SqlSession session;
    private final List<Table> tables;
    private final List<String> ids = new ArrayList<>();
    private final Map<Table, Rows> rows = new LinkedHashMap<>();
    private int size;
    private boolean hasWholeDocuments = true;

    /** The collection's own table is the first, and parents come before their children. */
    RowGroup(SqlSession session, List<Table> tables) {
        this.session = session;
        this.tables = List.copyOf(tables);
    }

    void begin(String id) {
        ids.add(id);
    }

    void add(Table table, @Nullable BsonValue[] row) {
        rows.computeIfAbsent(
                        table, first -> new Rows(session.server().load(session.handle(), table), new ArrayList<>()))
                .values()
                .add(row);
        size += 1 + row.length / COLUMNS_OF_ONE_ROW;
    }

    /** In rows. A wide one counts as several, since even its NULLs take memory. */
    int size() {
        return size;
    }

    /** Returns a group for the rest of the last document. */
    RowGroup cut() {
        RowGroup rest = new RowGroup(session, tables);
        hasWholeDocuments = false;
        rest.hasWholeDocuments = false;
        return rest;
    }

    /**
     * Returns whether a document may have had rows before.
     *
     * @param restless the child tables where earlier groups found too few unchanged rows for looking to pay
     */
    boolean write(DocumentBatch.Search search, Set<Table> restless) throws SQLException {
        boolean found = search != DocumentBatch.Search.NONE && delete(tables.get(0), ids);
        if (found || search == DocumentBatch.Search.ALL) {
            for (Table child : tables.subList(1, tables.size())) {
                makeWayIn(child, restless);
            }
        }
        for (Rows each : rows.values()) {
            if (!each.values().isEmpty()) {
                each.load().write(each.values());
            }
        }
        return found;
    }

    /**
     * Most changes leave a document's arrays as they were, so their rows stay. They are looked at after their parents
     * are deleted, since someone may have added a foreign key that cascades.
     */
    private void makeWayIn(Table child, Set<Table> restless) throws SQLException {
        Rows wanted = rows.get(child);
        if (wanted == null || !hasWholeDocuments || restless.contains(child)) {
            delete(child, ids);
            return;
        }
        Set<String> unchanged = wanted.load().unchanged(wanted.values());
        int all = wanted.values().size();
        wanted.values().removeIf(row -> unchanged.contains(Load.id(row)));
        if (all - wanted.values().size() < all / ROWS_READ_FOR_ONE_WRITTEN) {
            restless.add(child);
        }
        delete(child, ids.stream().filter(id -> !unchanged.contains(id)).toList());
    }

    private boolean delete(Table table, List<String> documents) throws SQLException {
        return !documents.isEmpty() && session.server().delete(session.handle(), table, documents);
    }
}
