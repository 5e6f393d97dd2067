package dev.relay.sink.sql;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.EnrichedField;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import dev.relay.sink.sql.OwnedTables.Owned;
import dev.relay.sink.sql.OwnedTables.Position;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Writes PostgreSQL's rows into typed tables.
 *
 * <p>Workers pass a schema change at different times. So each table records how far its events have reached, and follows
 * only the schema of a later event. An earlier one is written into the columns that the table has by then.
 */
final class TableWriter implements BatchWriter {
    /** After a bulk load has met a row that was there, as in a second copy, so many batches go without one. */
    private static final int BATCHES_WITHOUT_LOAD = 30;

    /** A table as this worker last saw it, and a schema that needs no change to it. */
    private record Known(Owned table, @Nullable TableSchema fitting) {}

    private record Planned(Owned table, TableBatch batch, Position reached) {}

    private final SqlSession session;
    private final Fence fence;
    private final TableKeeper keeper;
    private final TableDesigner designer;
    private final Consumer<TableName> repair;
    private final Map<TableName, Known> known = new HashMap<>();
    private final List<Owned> used = new ArrayList<>();
    private int preparations;
    private int batchesWithoutLoad;
    private boolean loaded;

    TableWriter(SqlSession session, Fence fence, TableKeeper keeper, Consumer<TableName> repair) {
        this.session = session;
        this.fence = fence;
        this.keeper = keeper;
        this.designer = keeper.designer();
        this.repair = repair;
    }

    @Override
    public void write(List<ChangeEvent> events, Rejections rejections) throws SQLException {
        used.clear();
        loaded = false;
        if (events.get(0).op() == ChangeEvent.Op.TRUNCATE) {
            empty(events.get(0).schema());
        }
        Map<TableName, List<ChangeEvent>> byTable = new HashMap<>();
        events.forEach(event -> byTable.computeIfAbsent(event.table(), table -> new ArrayList<>())
                .add(event));
        boolean loads = batchesWithoutLoad == 0;
        batchesWithoutLoad = Math.max(0, batchesWithoutLoad - 1);
        while (true) {
            List<Planned> plans = new ArrayList<>();
            for (List<ChangeEvent> ofTable : byTable.values()) {
                plans.add(plan(ofTable, rejections));
            }
            // All workers lock the tables' records in one order.
            plans.sort(Comparator.comparing(plan -> plan.table().name().sql()));
            if (session.transaction(() -> write(plans, loads))) {
                return;
            }
            known.keySet().removeAll(byTable.keySet());
        }
    }

    /** Returns false if another worker has changed one of the tables. */
    private boolean write(List<Planned> plans, boolean loads) throws SQLException {
        fence.hold();
        for (Planned plan : plans) {
            boolean loadsThis = loads && plan.batch().hasRowsToLoad();
            loaded |= loadsThis;
            plan.batch().write(loadsThis);
        }
        return plans.stream().allMatch(plan -> keeper.records().advance(plan.table(), plan.reached()));
    }

    /**
     * It comes before the table follows the schema, whose new key its rows may not have. TRUNCATE would wait for every
     * reader, and show older transactions an empty table.
     */
    private void empty(TableSchema schema) throws SQLException {
        if (keeper.existing(schema).isPresent()) {
            session.transaction(() -> {
                fence.hold();
                session.executeLong("DELETE FROM " + session.server().sql(keeper.target(schema)));
                return true;
            });
        }
        batchesWithoutLoad = 0;
    }

    private Planned plan(List<ChangeEvent> events, Rejections rejections) throws SQLException {
        ChangeEvent last = events.get(events.size() - 1);
        Owned table = following(last);
        UnaryOperator<TargetTable> growth = growth(events);
        if (!growth.apply(table.layout()).equals(table.layout())) {
            table = prepare(last, growth);
        }
        while (true) {
            used.add(table);
            RowStore store = session.server().rowStore(session.handle(), table.name(), table.layout());
            TableBatch batch = new TableBatch(table.layout(), store, designer.latest(), events, rejections);
            Set<TargetColumn> narrow = batch.tooNarrow();
            if (narrow.isEmpty()) {
                return new Planned(table, batch, Position.of(last));
            }
            table = prepare(last, layout -> {
                TargetTable wider = layout;
                for (TargetColumn column : layout.columns()) {
                    wider = narrow.contains(column) ? designer.widened(wider, column) : wider;
                }
                return wider;
            });
        }
    }

    /** The table, once it has followed the event's schema if that is newer. */
    private Owned following(ChangeEvent event) throws SQLException {
        Known found = known.get(event.table());
        if (found == null) {
            return prepare(event, layout -> layout);
        }
        Owned table = found.table();
        if (event.schema().equals(found.fitting()) || table.position().isPast(Position.of(event))) {
            return table;
        }
        if (!designer.follow(table.layout(), event.schema()).equals(table.layout())) {
            return prepare(event, layout -> layout);
        }
        known.put(event.table(), new Known(table, event.schema()));
        return table;
    }

    /**
     * Adds what the events need, however old they are: a mirror's enrichments, a log's columns, since no copy follows
     * for those, and the index by which a log's events are deleted.
     */
    private UnaryOperator<TargetTable> growth(List<ChangeEvent> events) {
        TableSchema schema = events.get(events.size() - 1).schema();
        Map<String, Column> needed = new LinkedHashMap<>();
        boolean erases = false;
        for (ChangeEvent event : events) {
            erases |= event.tombstone();
            for (EnrichedField field : event.fields()) {
                if (field.slot().type() == null) {
                    needed.computeIfAbsent(field.slot().name(), TableDesigner::enrichment);
                }
            }
        }
        if (schema.isLog()) {
            designer.wanted(schema).forEach(column -> needed.put(column.name(), column));
        }
        boolean indexes = erases && schema.isLog() && !designer.latest();
        return layout -> {
            TargetTable grown = designer.extended(layout, needed.values(), schema);
            return indexes ? new TargetTable(grown.columns(), grown.key(), schema.key()) : grown;
        };
    }

    private Owned prepare(ChangeEvent event, UnaryOperator<TargetTable> change) throws SQLException {
        preparations++;
        Owned table = keeper.prepare(event.schema(), Position.of(event), change, fence::hold, repair);
        known.put(event.table(), new Known(table, null));
        return table;
    }

    /** A statement that was made for a table's former layout can fail in any way. */
    @Override
    public boolean withdrawGuess(boolean refused) {
        boolean outdated = used.stream()
                .anyMatch(table -> keeper.records()
                        .find(table.name())
                        .filter(now -> now.version() == table.version())
                        .isEmpty());
        if (outdated) {
            known.clear();
        } else if (refused && loaded) {
            batchesWithoutLoad = BATCHES_WITHOUT_LOAD;
        }
        return outdated || (refused && loaded);
    }

    @Override
    public int growth() {
        return preparations;
    }
}
