package dev.relay.faults.schemas;

import dev.relay.faults.schemas.LogComparison.Need;
import dev.relay.faults.schemas.LogComparison.Value;
import dev.relay.faults.schemas.LogComparison.Version;
import dev.relay.faults.schemas.SourceTable.Attribute;
import dev.relay.faults.schemas.SourceTable.Cell;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Keeps every row that the application commits to a log, from RETURNING, because an outbox's rows do not stay. */
final class LogOracle implements Oracle {
    private final Case subject;
    private final Site site;
    private final Pipeline pipeline;
    private final Topics topics;
    private final List<OtherSink> others;
    private final Lookup lookup;
    private final List<Version> versions = new ArrayList<>();
    /** Their enrichments are looked up after the commit, since the transaction may have locked the lookup's table. */
    private final List<Supplier<Version>> uncommitted = new ArrayList<>();

    /** By the table's OID and the column's number. */
    private final Map<String, LogComparison.History> columns = new HashMap<>();

    /** The rows from before setup, which only a backfill of the whole table sends. */
    private final Set<String> older;

    LogOracle(Case subject, Pipeline pipeline, Site site, Topics topics, List<OtherSink> others) {
        this.subject = subject;
        this.site = site;
        this.pipeline = pipeline;
        this.topics = topics;
        this.others = others;
        this.lookup = new Lookup(site.primary, subject);
        this.older = present(Need.NONE).stream().map(Version::n).collect(Collectors.toSet());
    }

    @Override
    public void execute(Sql application, String statement) throws SQLException {
        boolean inserts = statement.startsWith("insert into " + subject.table() + " ");
        if (!inserts && !statement.startsWith("update " + subject.table() + " ")) {
            application.execute(statement);
            if (statement.startsWith("alter ") && !statement.contains("concurrently")) {
                SourceTable table = look(application);
                if (statement.contains(" generated always as (")) {
                    // An event that waits gets the new column from the primary, whatever becomes of its row later.
                    table.rows(application).forEach(cells -> uncommitted.add(version(table, cells, Need.NONE)));
                }
            }
            return;
        }
        SourceTable table = look(application);
        // An update that moves a row to another partition is an insert there, so it may be sent, as a repeat.
        for (List<String> row : application.execute(statement + " returning " + table.selectList())) {
            uncommitted.add(version(table, table.cells(row), inserts ? Need.LIVE : Need.NONE));
        }
    }

    @Override
    public void ended(boolean committed) {
        if (committed) {
            uncommitted.forEach(row -> versions.add(row.get()));
        }
        uncommitted.clear();
    }

    @Override
    public void backfilling(boolean afterGap) {
        if (!afterGap) {
            versions.addAll(present(Need.REPLAY));
            return;
        }
        // The manual says that a row which has been deleted from the table cannot be recovered.
        versions.replaceAll(old -> old.needing(Need.NONE));
        present(Need.ANY).forEach(row -> versions.add(older.contains(row.n()) ? row.needing(Need.NONE) : row));
    }

    /** That excuses a row only if a column has changed its type. */
    @Override
    public void unknowable(List<String> keys) {
        if (columns.values().stream().anyMatch(column -> column.retypes > 1)) {
            versions.replaceAll(row -> keys.contains(row.n()) ? row.needing(Need.NONE) : row);
        }
    }

    @Override
    public Optional<Finding> compare() {
        List<Message> topic = topics.of(pipeline.topic(Pipeline.MAIN_SINK, "", ""));
        LogComparison committed = new LogComparison(subject.enrichment(), versions, present(Need.NONE));
        return committed
                .with(topic)
                .or(() -> others.stream()
                        .flatMap(sink -> sink.compareLog(pipeline, look(site.primary), topic, committed).stream())
                        .findFirst());
    }

    private List<Version> present(Need need) {
        SourceTable table = look(site.primary);
        return table.rows(site.primary).stream()
                .map(cells -> version(table, cells, need).get())
                .toList();
    }

    /** Notes the columns' names and types. A table that is swapped in carries on the columns of the same names. */
    private SourceTable look(Sql session) {
        SourceTable table =
                SourceTable.named(session, subject.schema(), subject.tables().get(0));
        boolean swapped = !columns.containsKey(table.oid() + " 1");
        Map<String, LogComparison.History> byName = new HashMap<>();
        columns.values().stream().filter(column -> !column.dropped).forEach(column -> byName.put(column.name, column));
        columns.values().forEach(column -> column.dropped = true);
        for (Attribute attribute : table.attributes()) {
            columns.computeIfAbsent(
                            table.oid() + " " + attribute.number(),
                            id -> swapped
                                    ? byName.getOrDefault(attribute.name(), new LogComparison.History())
                                    : new LogComparison.History())
                    .saw(attribute.name(), attribute.type());
        }
        // A column that takes a dropped one's name counts as a change of its type.
        for (Attribute attribute : table.attributes()) {
            columns.values().stream()
                    .filter(column -> column.dropped && column.name.equals(attribute.name()))
                    .forEach(column -> column.retype(attribute.type()));
        }
        return table;
    }

    private Supplier<Version> version(SourceTable table, Map<String, Cell> cells, Need need) {
        List<Value> values = new ArrayList<>();
        for (Attribute attribute : table.attributes()) {
            LogComparison.History column = columns.get(table.oid() + " " + attribute.number());
            Cell cell = cells.get(attribute.name());
            if (column != null && cell != null) {
                values.add(new Value(column, column.retypes, cell, !site.replicates(attribute)));
            }
        }
        boolean enriched = subject.options().enrichment() != Case.Enrichment.NONE;
        return () -> new Version(
                String.valueOf(values.get(0).cell().text()),
                values,
                enriched ? lookup.of(cells) : Json.parse("null"),
                enriched && lookup.deletes(lookup.of(cells)),
                need);
    }
}
