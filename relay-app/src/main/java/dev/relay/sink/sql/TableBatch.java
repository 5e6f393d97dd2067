package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;

import dev.relay.encoding.bson.EventOrder;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import dev.relay.sink.Rejections;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One table's events of a batch, reduced to what each key ends on. That takes at most one statement of each kind. */
final class TableBatch {
    static final String NULL_KEY = "the row has a NULL in a column of its table's primary key";

    /** Fewer new rows than this are not worth a bulk load, which fails if the table has one of them. */
    private static final int FEWEST_TO_LOAD = 50;

    /**
     * What a key ends on.
     *
     * @param row null for a delete
     * @param isNew the key's first event in the batch says that the source did not have it
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Outcome(@Nullable String @Nullable [] row, boolean isNew) {}

    private final TargetTable table;
    private final RowStore store;
    private final boolean latest;
    private final Map<TableSchema, Optional<RowValues>> values = new HashMap<>();
    private final Map<List<String>, Outcome> outcomes = new LinkedHashMap<>();

    /** The keys of a log whose earlier events are all to go. */
    private final Set<List<String>> erased = new HashSet<>();

    /** What the table holds under the keys of the events that depend on that. */
    private final Map<List<String>, @Nullable String[]> held = new HashMap<>();

    /** Reads the table if an event depends on what it holds. No other worker has these keys. */
    TableBatch(TargetTable table, RowStore store, boolean latest, List<ChangeEvent> events, Rejections rejections)
            throws SQLException {
        this.table = table;
        this.store = store;
        this.latest = latest;
        readHeld(events);
        for (ChangeEvent event : events) {
            if (event.op() != ChangeEvent.Op.TRUNCATE && !rejections.stops(event)) {
                valuesOf(event).ifPresent(each -> {
                    if (event.schema().isLog()) {
                        addEvent(event, each, rejections);
                    } else {
                        addChange(event, each, rejections);
                    }
                });
            }
        }
    }

    /** Empty for a change from before the table's key changed. The source sends or repairs all rows after that. */
    private Optional<RowValues> valuesOf(ChangeEvent event) {
        return values.computeIfAbsent(
                event.schema(),
                schema -> schema.isLog() || table.hasKeyOf(schema)
                        ? Optional.of(new RowValues(table, schema))
                        : Optional.empty());
    }

    private void readHeld(List<ChangeEvent> events) throws SQLException {
        List<List<String>> keys = new ArrayList<>();
        RowValues reader = null;
        for (ChangeEvent event : events) {
            boolean ranked = latest && event.replay() && event.schema().isLog();
            RowValues each = ranked || !event.isWhole() ? valuesOf(event).orElse(null) : null;
            if (each != null) {
                reader = each;
                Optional.ofNullable(ranked ? each.pick(each.row(event, false), table.key()) : formerKey(event, each))
                        .ifPresent(keys::add);
            }
        }
        if (reader != null && !keys.isEmpty()) {
            RowValues any = reader;
            store.read(keys, row -> held.put(requireNonNull(any.pick(row, table.key())), row));
        }
    }

    private static @Nullable List<String> formerKey(ChangeEvent change, RowValues each) {
        return each.key(change.isMove() ? requireNonNull(change.otherKey()) : change.key());
    }

    private void addChange(ChangeEvent change, RowValues each, Rejections rejections) {
        if (change.after() == null || change.tombstone()) {
            Optional.ofNullable(each.key(change.key())).ifPresent(key -> put(key, null, false));
            return;
        }
        @Nullable String[] row = each.row(change, false);
        List<String> key = each.pick(row, table.key());
        if (key == null) {
            key = each.key(change.key());
        }
        if (key == null) {
            rejections.add(change, NULL_KEY);
            return;
        }
        if (!change.isWhole()) {
            keepUnchanged(change, each, row);
        }
        put(key, row, !change.replay() && change.op() != ChangeEvent.Op.UPDATE);
    }

    /** The primary no longer had the row's TOAST values, so they stay as the sink has them. */
    private void keepUnchanged(ChangeEvent change, RowValues each, @Nullable String[] row) {
        List<String> former = formerKey(change, each);
        @Nullable String[] old = former == null ? null : current(former);
        for (String column : change.unchanged()) {
            int place = each.place(column);
            if (old != null && place >= 0) {
                row[place] = old[place];
            }
        }
    }

    private void addEvent(ChangeEvent event, RowValues each, Rejections rejections) {
        @Nullable String[] row = each.row(event, false);
        if (event.tombstone() && !latest) {
            List<String> key = each.pick(row, table.index());
            if (key != null) {
                erased.add(key);
                outcomes.values()
                        .removeIf(earlier -> key.equals(each.pick(requireNonNull(earlier.row()), table.index())));
            }
            return;
        }
        List<String> key = each.pick(row, table.key());
        if (key == null) {
            if (!event.tombstone()) {
                rejections.add(event, NULL_KEY);
            }
            return;
        }
        @Nullable String[] present = latest && event.replay() ? current(key) : null;
        if (present == null || EventOrder.mayReplace(event.schema(), id(event, each, row), id(event, each, present))) {
            put(key, event.tombstone() ? null : row, !latest && !event.replay());
        }
    }

    private List<@Nullable String> id(ChangeEvent event, RowValues each, @Nullable String[] row) {
        List<@Nullable String> id = new ArrayList<>();
        for (TargetColumn column : table.named(event.schema().id())) {
            String value = row[each.place(column.name())];
            id.add(value == null ? null : column.storage().decode(column.type(), value));
        }
        return id;
    }

    private @Nullable String @Nullable [] current(List<String> key) {
        Outcome outcome = outcomes.get(key);
        return outcome == null ? held.get(key) : outcome.row();
    }

    private void put(List<String> key, @Nullable String @Nullable [] row, boolean isNew) {
        outcomes.merge(key, new Outcome(row, isNew), (first, next) -> new Outcome(next.row(), first.isNew()));
    }

    /** The columns that cannot hold one of the values. */
    Set<TargetColumn> tooNarrow() {
        Set<TargetColumn> narrow = new HashSet<>();
        for (int place = 0; place < table.columns().size(); place++) {
            TargetColumn column = table.columns().get(place);
            if (column.storage().form() != ValueForm.POSTGRES) {
                for (Outcome outcome : outcomes.values()) {
                    String value = outcome.row() == null ? null : outcome.row()[place];
                    if (value != null && !column.storage().holds(value)) {
                        narrow.add(column);
                        break;
                    }
                }
            }
        }
        return narrow;
    }

    /** Whether {@link #write} would bulk-load some rows, if it may. */
    boolean hasRowsToLoad() {
        return outcomes.values().stream()
                        .filter(Outcome::isNew)
                        .limit(FEWEST_TO_LOAD)
                        .count()
                == FEWEST_TO_LOAD;
    }

    /** With {@code loads}, rows that are new to the source are taken to be new to the table too. */
    void write(boolean loads) throws SQLException {
        List<List<String>> deleted = new ArrayList<>();
        List<@Nullable String[]> replaced = new ArrayList<>();
        List<@Nullable String[]> added = new ArrayList<>();
        outcomes.forEach((key, outcome) -> {
            if (outcome.row() == null) {
                deleted.add(key);
            } else {
                (loads && outcome.isNew() ? added : replaced).add(outcome.row());
            }
        });
        if (!erased.isEmpty()) {
            store.delete(table.named(table.index()), List.copyOf(erased));
        }
        if (!deleted.isEmpty()) {
            store.delete(table.keyColumns(), deleted);
        }
        if (!replaced.isEmpty()) {
            store.upsert(replaced);
        }
        if (!added.isEmpty()) {
            store.insert(added);
        }
    }
}
