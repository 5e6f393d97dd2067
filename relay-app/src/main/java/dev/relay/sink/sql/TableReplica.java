package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.sink.sql.OwnedTables.Owned;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a mirror's typed tables back. It changes nothing. */
final class TableReplica implements Replica {
    /** Stands for all rows of a table that still has a former key. Its delete brings the new schema, which empties the table. */
    private static final String FORMER_KEYS = TableSchema.NO_ROW;

    private static final int ROWS_AT_A_TIME = 1_000;

    private final SqlSession session;
    private final TableKeeper keeper;
    private final Map<TableName, TableSchema> schemas;

    TableReplica(SqlSession session, TableKeeper keeper, List<TableSchema> tables) {
        this.session = session;
        this.keeper = keeper;
        this.schemas = tables.stream().collect(toMap(TableSchema::table, table -> table));
    }

    @Override
    public Set<String> differing(List<ChangeEvent> rows) {
        Map<String, ChangeEvent> differing = new HashMap<>();
        rows.forEach(row -> differing.put(row.key(), row));
        if (rows.isEmpty()) {
            return Set.of();
        }
        TableSchema schema = rows.get(0).schema();
        return session.call(() -> {
            Optional<Owned> table =
                    readable(schema).filter(found -> found.layout().hasKeyOf(schema));
            if (table.isPresent()) {
                TargetTable layout = table.get().layout();
                RowValues values = new RowValues(layout, schema);
                List<Integer> lacking = lacking(layout, schema);
                read(table.get(), values, List.copyOf(differing.keySet()), (key, held) -> {
                    ChangeEvent row = differing.get(key);
                    if (row != null
                            && isSame(layout, values.row(row, true), held)
                            && lacking.stream()
                                    .allMatch(column ->
                                            requireNonNull(row.after()).input(column) == null)) {
                        differing.remove(key);
                    }
                });
            }
            return differing.keySet();
        });
    }

    /** The source's columns that the table has yet to get, or to retype. A row equals its source only if they are NULL. */
    private static List<Integer> lacking(TargetTable layout, TableSchema schema) {
        return IntStream.range(0, schema.columns().size())
                .filter(index -> {
                    Column column = schema.columns().get(index);
                    return !column.withheld()
                            && layout.column(column.name())
                                    .filter(own -> PgType.spellAlike(
                                            own.type().oid(), column.type().oid()))
                                    .isEmpty();
                })
                .boxed()
                .toList();
    }

    /** Enrichments may be anything. */
    private static boolean isSame(TargetTable layout, @Nullable String[] wanted, @Nullable String[] held) {
        return IntStream.range(0, wanted.length).allMatch(place -> {
            TargetColumn column = layout.columns().get(place);
            String ours = wanted[place];
            String theirs = held[place];
            return column.enrichment()
                    || ((ours == null || theirs == null)
                            ? Objects.equals(ours, theirs)
                            : column.storage().isSame(column.type(), ours, theirs));
        });
    }

    @Override
    public void keys(TableName name, Consumer<List<String>> keys) {
        TableSchema schema = schema(name);
        session.call(() -> {
            Optional<Owned> table = readable(schema);
            if (table.isPresent() && table.get().layout().hasKeyOf(schema)) {
                RowValues values = new RowValues(table.get().layout(), schema);
                store(table.get())
                        .keys(page ->
                                keys.accept(page.stream().map(values::keyJson).toList()));
            } else if (table.isPresent() && session.hasRows(table.get().name())) {
                keys.accept(List.of(FORMER_KEYS));
            }
            return true;
        });
    }

    @Override
    public Set<String> held(TableName name, Collection<String> keys) {
        TableSchema schema = schema(name);
        return session.call(() -> {
            Set<String> held = new HashSet<>();
            Optional<Owned> table = readable(schema);
            if (table.isPresent() && table.get().layout().hasKeyOf(schema)) {
                TargetTable layout = table.get().layout();
                TargetTable keyOnly = new TargetTable(layout.keyColumns(), layout.key(), List.of());
                read(
                        table.get().applied(keyOnly),
                        new RowValues(keyOnly, schema),
                        List.copyOf(keys),
                        (key, row) -> held.add(key));
            } else if (table.isPresent()
                    && keys.contains(FORMER_KEYS)
                    && session.hasRows(table.get().name())) {
                held.add(FORMER_KEYS);
            }
            return held;
        });
    }

    /** Read afresh each time, since workers may be changing it. One that someone has cut a column from holds no row whole. */
    private Optional<Owned> readable(TableSchema schema) {
        Optional<Owned> table = keeper.existing(schema);
        if (table.isPresent() && table.get().former() != null) {
            throw Failure.unavailable(session.server() + " is in the middle of a change to "
                    + table.get().name() + ". Try again once relay run has finished that.");
        }
        return table.filter(found -> session.server()
                .tableDdl(session.handle())
                .find(found.name())
                .filter(catalog -> found.layout().lacking(catalog.columns()).isEmpty())
                .isPresent());
    }

    private void read(Owned table, RowValues values, List<String> keys, BiConsumer<String, @Nullable String[]> found)
            throws SQLException {
        for (int from = 0; from < keys.size(); from += ROWS_AT_A_TIME) {
            List<List<String>> some = keys.subList(from, Math.min(keys.size(), from + ROWS_AT_A_TIME)).stream()
                    .flatMap(key -> Optional.ofNullable(values.key(key)).stream())
                    .toList();
            store(table)
                    .read(
                            some,
                            row -> found.accept(
                                    values.keyJson(requireNonNull(
                                            values.pick(row, table.layout().key()))),
                                    row));
        }
    }

    private RowStore store(Owned table) {
        return session.server().rowStore(session.handle(), table.name(), table.layout());
    }

    private TableSchema schema(TableName name) {
        TableSchema schema = schemas.get(name);
        if (schema == null) {
            throw Failure.needsPerson(name + " can no longer be mirrored. See why with relay status.");
        }
        return schema;
    }

    @Override
    public void close() {
        session.close();
    }
}
