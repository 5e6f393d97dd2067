package dev.relay.enrich;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.PendingEvent;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.stream.Stream;

/** The lookups of a log, which are the same for all its events. */
final class LogLookups implements EventLookups {
    final List<RowLookup> generated;
    final List<Lookup> enrichments;

    private final CommitWait commits;
    private final int generatedColumns;

    /** The table's OID is 0 before setup. */
    LogLookups(Database primary, Pipeline pipeline, long oid, TableSchema log) {
        PrimaryReads reads = new PrimaryReads(primary);
        List<Integer> idColumns = log.idColumns();
        List<Column> id = log.columnsAt(idColumns);
        List<Column> computed = log.generatedColumns();
        RowLookup.Events ids = event -> Lookup.inputs(event, idColumns);
        this.generatedColumns = computed.size();
        List<Column> read = Stream.concat(id.stream(), computed.stream()).toList();
        OwnTable table = new OwnTable(reads, pipeline.log().table(), oid, read, id, true);
        this.commits = new CommitWait(primary, table, oid, ids);
        this.generated = computed.isEmpty() ? List.of() : List.of(new RowLookup(reads, table, computed, ids));
        this.enrichments = pipeline.enrichments().stream()
                .map(enrichment -> new Lookup(
                        primary,
                        enrichment,
                        log,
                        enrichment.match().keySet().stream()
                                .map(name -> log.stagedColumn(name, "enrichment " + enrichment.name() + ": match"))
                                .toList()))
                .toList();
    }

    @Override
    public void awaitCommits(List<PendingEvent> events) {
        commits.untilVisible(events);
    }

    @Override
    public List<RowLookup> ownRow(PendingEvent event) {
        // Its fields so far are the generated values that replication has brought along.
        return event.current().fields().size() < generatedColumns ? generated : List.of();
    }

    @Override
    public List<Lookup> enrichments(PendingEvent event) {
        return enrichments;
    }
}
