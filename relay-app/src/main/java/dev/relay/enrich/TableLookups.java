package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.PendingEvent;
import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which lookups the changes of each mirrored table need: the read of their own row, and the enrichments that fit it. */
final class TableLookups implements EventLookups {
    private record OfSchema(List<RowLookup> ownRow, boolean hasGenerated, List<Lookup> enrichments) {}

    private final Database primary;
    private final Pipeline pipeline;
    private final Map<TableSchema, OfSchema> bySchema = new HashMap<>();

    TableLookups(Database primary, Pipeline pipeline) {
        this.primary = primary;
        this.pipeline = pipeline;
    }

    @Override
    public void awaitCommits(List<PendingEvent> events) {
        new TransactionWait(primary).untilVisible(events);
    }

    @Override
    public List<RowLookup> ownRow(PendingEvent event) {
        OfSchema lookups = of(event);
        return (lookups.hasGenerated() || event.needsWhole()) && event.current().after() != null
                ? lookups.ownRow()
                : List.of();
    }

    @Override
    public List<Lookup> enrichments(PendingEvent event) {
        List<Lookup> lookups = of(event).enrichments();
        if (lookups.isEmpty() || event.current().after() == null) {
            return List.of();
        }
        if (event.staged().isWhole()) {
            return lookups;
        }
        // Where the value to match was neither resent nor read, the member is left out like the value.
        Set<String> known = RowJson.split(after(event)).keySet();
        return lookups.stream()
                .filter(lookup -> lookup.matched().stream().map(Column::name).allMatch(known::contains))
                .toList();
    }

    private OfSchema of(PendingEvent event) {
        return bySchema.computeIfAbsent(event.staged().schema(), this::lookups);
    }

    private static byte[] after(PendingEvent event) {
        return requireNonNull(event.current().after()).json();
    }

    private OfSchema lookups(TableSchema schema) {
        List<Lookup> enrichments = new ArrayList<>();
        for (Enrichment enrichment : pipeline.enrichments()) {
            matched(enrichment, schema)
                    .ifPresent(columns -> enrichments.add(new Lookup(primary, enrichment, schema, columns)));
        }
        return new OfSchema(
                List.of(rowLookup(schema)), schema.columns().stream().anyMatch(Column::generated), enrichments);
    }

    private RowLookup rowLookup(TableSchema schema) {
        List<Column> key = schema.columnsAt(schema.keyColumns());
        PrimaryReads reads = new PrimaryReads(primary);
        OwnTable table = new OwnTable(reads, schema.table(), schema.oid(), schema.columns(), key, false);
        return new RowLookup(
                reads,
                table,
                schema.columns(),
                event -> schema.keyless()
                        ? List.of(new String(after(event), UTF_8))
                        : keyInputs(RowJson.split(event.staged().key().getBytes(UTF_8)), key));
    }

    static @Nullable List<String> keyInputs(Map<String, byte[]> values, List<Column> columns) {
        List<String> inputs = new ArrayList<>(columns.size());
        for (Column column : columns) {
            String input = RowJson.keyInput(column.type(), values.get(column.name()));
            if (input == null) {
                return null;
            }
            inputs.add(input);
        }
        return inputs;
    }

    /** The columns that an enrichment matches, if it is for this table. It never replaces a column. */
    private static Optional<List<Integer>> matched(Enrichment enrichment, TableSchema schema) {

        List<Integer> columns = enrichment.match().keySet().stream()
                .flatMap(name -> Column.find(schema.columns(), name).stream())
                .filter(column -> !schema.columns().get(column).generated()
                        && schema.columns().get(column).mask() == null)
                .toList();
        boolean fits = schema.isEnrichedBy(enrichment)
                && columns.size() == enrichment.match().size()
                && schema.column(enrichment.name()).isEmpty();
        return fits ? Optional.of(columns) : Optional.empty();
    }

    /** Each enrichment, as each table would use it. One that fits no table is a problem. */
    static List<Lookup> toCheck(Database primary, Pipeline pipeline, List<TableSchema> tables, Findings findings) {
        List<Lookup> lookups = new ArrayList<>();
        for (Enrichment enrichment : pipeline.enrichments()) {
            Map<List<Column>, Lookup> uses = new HashMap<>();
            tables.forEach(table -> matched(enrichment, table)
                    .ifPresent(columns -> uses.putIfAbsent(
                            table.columnsAt(columns), new Lookup(primary, enrichment, table, columns))));
            Optional<String> masked = tables.stream()
                    .filter(table -> table.isEnrichedBy(enrichment))
                    .flatMap(table -> enrichment.match().keySet().stream()
                            .flatMap(name -> Column.find(table.columns(), name).stream())
                            .map(table.columns()::get)
                            .filter(column -> column.mask() != null)
                            .map(column -> table.table() + "." + column.name()))
                    .findFirst();
            if (masked.isPresent()) {
                findings.problem("enrichment " + enrichment.name() + " matches on " + masked.get()
                        + ", which is masked, so staging does not have its values. Match on another column.");
            } else if (uses.isEmpty()) {
                findings.problem("enrichment " + enrichment.name() + " fits no mirrored table: none has "
                        + String.join(" and ", enrichment.match().keySet()) + " without a column called "
                        + enrichment.name() + ". Correct its match, its table or its name.");
            }
            lookups.addAll(uses.values());
        }
        return lookups;
    }
}
