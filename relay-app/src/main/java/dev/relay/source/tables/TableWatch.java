package dev.relay.source.tables;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Looks at the primary's catalog, and keeps the publication and the tables' records in step with it. */
final class TableWatch {
    private static final Duration PERIOD = Duration.ofSeconds(1);
    private static final Duration LONGEST_PERIOD = Duration.ofSeconds(30);

    /** For what only a person can mend, such as a table that the workers' role may not publish. */
    private static final Duration SLOW_RETRY = Duration.ofSeconds(15);

    /**
     * A look costs the primary about 0.5 µs for each row of its catalog, so this keeps looking under 1% of a core. A look's
     * own duration would not do, since load stretches it.
     */
    private static final Duration PERIOD_PER_ROW = Duration.ofNanos(70_000);

    private final TableCatalog catalog;
    private final Formats formats;
    private final Publication publication;
    private final CaptureWriter captureWriter;
    private final ChangeTarget target;
    private final TableRecords records;

    /** The tables that the pipeline takes, as they were last described, and their versions just before that. */
    private final Map<Long, SourceTable> tables = new HashMap<>();

    private Map<Long, Long> versions = Map.of();

    /** By each OID that the stream may use for it, a table as it was last seen. Those that have been dropped stay. */
    private final Map<Long, SourceTable> lastSeen = new HashMap<>();

    private Publication.@Nullable State published;
    private Set<TableName> refused = Set.of();
    private String commits = "";
    private long generation;
    private long nextLook = System.nanoTime();
    private long nextRetry;

    TableWatch(
            Pipeline pipeline,
            TableCatalog catalog,
            Formats formats,
            CaptureWriter captureWriter,
            ChangeTarget target) {
        this.catalog = catalog;
        this.formats = formats;
        this.publication = new Publication(catalog.primary(), catalog.publication());
        this.captureWriter = captureWriter;
        this.target = target;
        this.records = new TableRecords(pipeline, catalog, captureWriter, target);
        records.all().forEach(known -> TableRecords.state(known).ifPresent(this::remember));
    }

    TableCatalog catalog() {
        return catalog;
    }

    Formats formats() {
        return formats;
    }

    ChangeTarget target() {
        return target;
    }

    TableRecords records() {
        return records;
    }

    /** As of the last look. */
    Map<Long, Long> versions() {
        return versions;
    }

    /** Rises whenever a look finds a change. */
    long generation() {
        return generation;
    }

    /** For a table that has been dropped, or a partition that was published by itself. */
    Optional<SourceTable> lastSeen(long oid) {
        return Optional.ofNullable(lastSeen.get(oid));
    }

    void remember(SourceTable table) {
        lastSeen.put(table.oid(), table);
        if (table.piecewise()) {
            table.partitions().keySet().forEach(partition -> lastSeen.put(partition, table));
        }
    }

    /** A table as it is recorded, unless it is no longer mirrored. A snapshot must not send what a new column list hides. */
    Optional<SourceTable> tableToSnapshot(TableName name) {
        if (publication.isNarrowed()) {
            look();
        }
        return TableRecords.state(records.of(name));
    }

    void lookIfDue() {
        if (System.nanoTime() - nextLook >= 0) {
            look();
        }
    }

    /** Runs between the stream's transactions, with nothing uncommitted. */
    void look() {
        long start = System.nanoTime();
        boolean retry = !refused.isEmpty() && start - nextRetry >= 0;
        String now = CatalogVersions.commits(catalog);
        long rowsRead = 0;
        if (retry || !now.equals(commits)) {
            follow(CatalogVersions.of(catalog), retry);
            commits = now;
            rowsRead = CatalogVersions.size(catalog);
        }
        nextLook = start
                + Math.max(PERIOD.toNanos(), Math.min(rowsRead * PERIOD_PER_ROW.toNanos(), LONGEST_PERIOD.toNanos()));
    }

    private void follow(Map<Long, Long> current, boolean retry) {
        Publication.State state = publication.state().orElse(null);
        if (state == null || (published != null && !published.version().equals(state.version()))) {
            // Capture then starts again with an inspection, which says whether this is a gap.
            throw Failure.unavailable("the publication " + publication.name() + " has been changed by hand.");
        }
        if (!retry && current.equals(versions) && state.equals(published)) {
            return;
        }
        Map<Long, SourceTable> changed = new LinkedHashMap<>();
        tables.keySet().retainAll(current.keySet());
        describe(
                current.keySet().stream()
                        .filter(oid -> !Objects.equals(current.get(oid), versions.get(oid))
                                || !tables.containsKey(oid)
                                || refused.contains(tables.get(oid).name()))
                        .sorted()
                        .toList(),
                changed);

        List<Publication.Alteration> alterations = publication.alterations(tables.values(), publication.canUnpublish());
        Map<TableName, Failure> refusals = publication.alter(alterations);
        Set<TableName> altered =
                alterations.stream().map(Publication.Alteration::table).collect(toSet());
        describe(
                tables.values().stream()
                        .filter(table -> altered.contains(table.name()))
                        .map(SourceTable::oid)
                        .toList(),
                changed);

        record(changed.values(), refusals);
        versions = current;
        published = state;
        refused = refusals.keySet();
        nextRetry = System.nanoTime()
                + (refusals.values().stream().anyMatch(failure -> failure.kind() == Failure.Kind.UNAVAILABLE)
                        ? 0
                        : SLOW_RETRY.toNanos());
        generation++;
    }

    /** A table may have been dropped, renamed or attached to another since its version was read. */
    private void describe(List<Long> oids, Map<Long, SourceTable> changed) {
        oids.forEach(tables::remove);
        oids.forEach(changed::remove);
        for (SourceTable table : catalog.describe(oids)) {
            if (catalog.selection().takes(table.name())) {
                tables.put(table.oid(), table);
                changed.put(table.oid(), table);
            }
        }
    }

    private void record(Collection<SourceTable> changed, Map<TableName, Failure> refusals) {
        long lsn = catalog.lsn();
        for (SourceTable table : changed) {
            remember(table);
            records.record(table, lsn, refusals.get(table.name()));
        }
        Set<TableName> present = tables.values().stream().map(SourceTable::name).collect(toSet());
        records.all().stream().filter(known -> !present.contains(known.table())).forEach(records::recordGone);
        captureWriter.commitBookkeeping();
    }
}
