package dev.relay.enrich;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.config.NamePattern;
import dev.relay.config.Pipeline;
import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.failure.Findings;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Which lookups the changes of each mirrored table need: its generated columns, and the enrichments that fit it. */
final class TableLookups {
    private final Pipeline pipeline;
    private final ChangeShape shape;
    private final Map<Long, List<Lookup>> byLayout = new HashMap<>();

    TableLookups(Pipeline pipeline, ChangeShape shape) {
        this.pipeline = pipeline;
        this.shape = shape;
    }

    List<Lookup> of(Event event) {
        List<Lookup> lookups = byLayout.computeIfAbsent(
                shape.layoutId(event), id -> lookups(shape.layouts().apply(id)));
        if (lookups.isEmpty()) {
            return lookups;
        }
        Change change = shape.change(event);
        if (!change.hasRow()) {
            return List.of();
        }
        // Where the value to match was not resent, the member is left out like the value.
        return change.isWhole()
                ? lookups
                : lookups.stream()
                        .filter(lookup -> lookup.matched().stream()
                                .noneMatch(name -> change.unchanged().contains(name)
                                        || change.unchanged().contains(TableName.unquote(name))))
                        .toList();
    }

    private List<Lookup> lookups(Layout layout) {
        List<Lookup> lookups = new ArrayList<>();
        for (Column column : layout.columns()) {
            if (column.generated()) {
                List<Column> key = layout.key().stream()
                        .map(name -> layout.column(name).orElseThrow())
                        .toList();
                lookups.add(Lookup.ofGenerated(column, layout.table(), key, reader(key)));
            }
        }
        for (Enrichment enrichment : pipeline.enrichments()) {
            matched(enrichment, layout)
                    .ifPresent(columns -> lookups.add(new Lookup(enrichment, types(columns), reader(columns))));
        }
        return lookups;
    }

    private Lookup.KeyReader reader(List<Column> columns) {
        return (event, part) -> JsonFields.text(
                requireNonNull(shape.change(event).after()), columns.get(part).name());
    }

    private static List<PgType> types(List<Column> columns) {
        return columns.stream().map(Column::type).toList();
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
    static List<Lookup> toCheck(Pipeline pipeline, List<Layout> tables, Findings findings) {
        List<Lookup> lookups = new ArrayList<>();
        for (Enrichment enrichment : pipeline.enrichments()) {
            List<List<PgType>> uses = tables.stream()
                    .flatMap(table -> matched(enrichment, table).stream())
                    .map(TableLookups::types)
                    .distinct()
                    .toList();
            if (uses.isEmpty()) {
                findings.problem("enrichment " + enrichment.name() + " fits no mirrored table: none has "
                        + String.join(" and ", enrichment.match().keySet()) + " without a column called "
                        + enrichment.name() + ". Correct its match, its table or its name.");
            }
            uses.forEach(types -> lookups.add(new Lookup(enrichment, types, (event, part) -> null)));
        }
        return lookups;
    }
}
