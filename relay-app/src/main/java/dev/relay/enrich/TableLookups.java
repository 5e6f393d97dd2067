package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.config.NamePattern;
import dev.relay.config.Pipeline;
import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.event.RowJson;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Which lookups the changes of each mirrored table need: the read of their own row, and the enrichments that fit it. */
final class TableLookups implements EventLookups {
    private record OfLayout(List<RowLookup> ownRow, boolean hasGenerated, List<Lookup> enrichments) {}

    private final Database primary;
    private final Pipeline pipeline;
    private final ChangeShape shape;
    private final Map<Long, OfLayout> byLayout = new HashMap<>();

    TableLookups(Database primary, Pipeline pipeline, ChangeShape shape) {
        this.primary = primary;
        this.pipeline = pipeline;
        this.shape = shape;
    }

    @Override
    public void awaitCommits(List<Event> events) {
        new TransactionWait(primary, shape).untilVisible(events);
    }

    @Override
    public List<RowLookup> ownRow(Event event) {
        OfLayout lookups = of(event);
        return (lookups.hasGenerated() || event.needsWhole()) && shape.hasRow(event) ? lookups.ownRow() : List.of();
    }

    @Override
    public List<Lookup> enrichments(Event event) {
        List<Lookup> lookups = of(event).enrichments();
        if (lookups.isEmpty() || !shape.hasRow(event)) {
            return List.of();
        }
        if (shape.isWhole(event)) {
            return lookups;
        }
        // Where the value to match was neither resent nor read, the member is left out like the value.
        Set<String> known = RowJson.split(after(event)).keySet();
        return lookups.stream()
                .filter(lookup -> lookup.matched().stream().map(Column::name).allMatch(known::contains))
                .toList();
    }

    private OfLayout of(Event event) {
        return byLayout.computeIfAbsent(
                shape.layoutId(event), id -> lookups(shape.layouts().apply(id)));
    }

    private byte[] after(Event event) {
        return requireNonNull(shape.change(event.wholeIfRead()).after());
    }

    private OfLayout lookups(Layout layout) {
        List<Lookup> enrichments = new ArrayList<>();
        for (Enrichment enrichment : pipeline.enrichments()) {
            matched(enrichment, layout)
                    .ifPresent(columns -> enrichments.add(new Lookup(
                            primary, enrichment, columns, event -> inputs(after(event), columns, RowJson::input))));
        }
        return new OfLayout(
                List.of(rowLookup(layout)), layout.columns().stream().anyMatch(Column::generated), enrichments);
    }

    private RowLookup rowLookup(Layout layout) {
        List<Column> key = layout.key().stream()
                .flatMap(name -> layout.column(name).stream())
                .toList();
        PrimaryReads reads = new PrimaryReads(primary);
        OwnTable table = new OwnTable(reads, layout.table(), layout.oid(), layout.columns(), key, false);
        return new RowLookup(reads, table, layout.columns(), new RowLookup.Events() {
            @Override
            public @Nullable List<String> key(Event event) {
                return layout.keyless()
                        ? List.of(new String(after(event), UTF_8))
                        : inputs(shape.key(event).getBytes(UTF_8), key, RowJson::keyInput);
            }

            @Override
            public List<String> unchanged(Event event) {
                return !event.needsWhole() ? List.of() : shape.change(event).unchanged();
            }

            @Override
            public void fill(Event event, Map<String, byte[]> values) {
                if (event.needsWhole()) {
                    Change change = shape.change(event);
                    Map<String, byte[]> missing = new HashMap<>(values);
                    missing.keySet().retainAll(change.unchanged());
                    byte[] row = RowJson.with(requireNonNull(change.after()), layout, missing);
                    event.setWhole(shape.rewritten(event, change.withWholeRow(row)));
                }
            }
        });
    }

    private static @Nullable List<String> inputs(
            byte[] row, List<Column> columns, BiFunction<PgType, byte @Nullable [], @Nullable String> reader) {
        Map<String, byte[]> values = RowJson.split(row);
        List<String> inputs = new ArrayList<>(columns.size());
        for (Column column : columns) {
            String input = reader.apply(column.type(), values.get(column.name()));
            if (input == null) {
                return null;
            }
            inputs.add(input);
        }
        return inputs;
    }

    /** The columns that an enrichment matches, if it is for this table. It never replaces a column. */
    private static Optional<List<Column>> matched(Enrichment enrichment, Layout layout) {
        NamePattern wanted = enrichment.table();
        List<Column> columns = enrichment.match().keySet().stream()
                .flatMap(name -> Column.find(layout.columns(), name).stream())
                .map(layout.columns()::get)
                .filter(column -> !column.generated())
                .toList();
        boolean fits = (wanted == null || wanted.matches(layout.table()))
                && columns.size() == enrichment.match().size()
                && layout.column(enrichment.name()).isEmpty();
        return fits ? Optional.of(columns) : Optional.empty();
    }

    /** Each enrichment, as each table would use it. One that fits no table is a problem. */
    static List<Lookup> toCheck(Database primary, Pipeline pipeline, List<Layout> tables, Findings findings) {
        List<Lookup> lookups = new ArrayList<>();
        for (Enrichment enrichment : pipeline.enrichments()) {
            Set<List<Column>> uses = new HashSet<>();
            tables.forEach(table -> matched(enrichment, table).ifPresent(uses::add));
            if (uses.isEmpty()) {
                findings.problem("enrichment " + enrichment.name() + " fits no mirrored table: none has "
                        + String.join(" and ", enrichment.match().keySet()) + " without a column called "
                        + enrichment.name() + ". Correct its match, its table or its name.");
            }
            uses.forEach(columns -> lookups.add(new Lookup(primary, enrichment, columns, event -> null)));
        }
        return lookups;
    }
}
