package dev.relay.enrich;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.LogShape;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The lookups of a log, which are the same for all its events. */
final class LogLookups implements EventLookups {
    final List<RowLookup> generated;
    final List<Lookup> enrichments;

    private final LogShape shape;
    private final CommitWait commits;
    private final int generatedColumns;

    /** The table's OID is 0 before setup. */
    LogLookups(Database primary, Pipeline pipeline, long oid, LogShape shape) {
        this.shape = shape;
        PrimaryReads reads = new PrimaryReads(primary);
        List<Column> id = shape.idColumns().stream().map(shape.columns()::get).toList();
        List<Column> computed = shape.generatedColumns();
        this.generatedColumns = computed.size();
        OwnTable table = new OwnTable(
                reads,
                pipeline.log().table(),
                oid,
                Stream.concat(id.stream(), computed.stream()).toList(),
                id,
                true);
        this.commits = new CommitWait(primary, table, oid, this::id);
        this.generated = computed.isEmpty() ? List.of() : List.of(new RowLookup(reads, table, computed, this::id));
        this.enrichments = pipeline.enrichments().stream()
                .map(enrichment -> lookup(primary, enrichment))
                .toList();
    }

    private Lookup lookup(Database primary, Enrichment enrichment) {
        List<Integer> matched = enrichment.match().keySet().stream()
                .map(name -> shape.stagedColumn(name, "enrichment " + enrichment.name() + ": match"))
                .toList();
        return new Lookup(
                primary,
                enrichment,
                matched.stream().map(shape.columns()::get).toList(),
                event -> texts(event, matched));
    }

    private @Nullable List<String> id(Event event) {
        return texts(event, shape.idColumns());
    }

    private static @Nullable List<String> texts(Event event, List<Integer> columns) {
        String[] texts = new String[columns.size()];
        for (int index = 0; index < texts.length; index++) {
            if (event.isNull(columns.get(index))) {
                return null;
            }
            texts[index] = Objects.requireNonNull(event.text(columns.get(index)));
        }
        return List.of(texts);
    }

    @Override
    public void awaitCommits(List<Event> events) {
        commits.untilVisible(events);
    }

    @Override
    public List<RowLookup> ownRow(Event event) {
        // Its members so far are the generated values that replication has brought along.
        return event.members().size() < generatedColumns ? generated : List.of();
    }

    @Override
    public List<Lookup> enrichments(Event event) {
        return enrichments;
    }
}
