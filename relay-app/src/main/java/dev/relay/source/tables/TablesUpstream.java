package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.config.TablesSource;
import dev.relay.enrich.Enricher;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.source.mirror.SourceRows;
import dev.relay.source.mirror.Upstream;
import dev.relay.source.mirror.Upstream.SourceHealth;
import dev.relay.source.slot.AbandonedSlot;
import dev.relay.source.slot.AwaitedStandbys;
import dev.relay.source.slot.CatchUp;
import dev.relay.source.slot.Slot;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Layouts;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sets up and inspects the primary of a {@code tables} pipeline. */
public final class TablesUpstream implements Upstream {
    private static final Logger LOG = LoggerFactory.getLogger(TablesUpstream.class);

    private static final Duration PUBLISHING_PATIENCE = Duration.ofSeconds(3);

    private final Pipeline pipeline;
    private final TablesSource config;
    private final Database primary;
    private final Database staging;
    private final AwaitedStandbys standbys;
    private final AtomicReference<TablesChangeReader.@Nullable First> first = new AtomicReference<>();

    public TablesUpstream(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.config = (TablesSource) pipeline.source();
        this.primary = primary;
        this.staging = staging;
        this.standbys = new AwaitedStandbys(primary);
    }

    private Catalog catalog(String capture) {
        return new Catalog(primary, config.tables(), capture);
    }

    @Override
    public List<Layout> check(String capture, boolean setUp, Findings findings) {
        if (Server.usable(primary).identity().equals(Server.of(staging).identity())) {
            throw Failure.needsPerson(
                    "staging is the primary's own database, and Relay writes no row there. Create another database for staging.");
        }
        List<SourceTable> tables = catalog(capture).tables();
        new TablesPrerequisites(primary, findings).check(catalog(capture), tables, setUp);
        if (setUp) {
            // Setup's role may have fewer rights than the workers'. It must not unpublish a table that they can read.
            Map<TableName, Mirrored> known = staging.query(handle -> Mirrored.all(handle, pipeline.name()));
            tables.stream()
                    .filter(table -> table.unreadable() && TableRecords.isWanted(known.get(table.name())))
                    .forEach(table ->
                            findings.problem(table.name() + " cannot be copied by this role: " + table.unfit()));
        }
        AbandonedSlot.find(
                        primary,
                        staging,
                        capture,
                        tables.stream().map(SourceTable::oid).toList())
                .ifPresent(slot -> findings.warning(slot.advice()));
        Formats formats = new Formats(primary, config, new Layouts(staging, pipeline.name()));
        // An enrichment may be for a table that is left out for now.
        Enricher.checkTables(primary, pipeline, tables.stream().map(formats::of).toList(), findings);
        return tables.stream()
                .filter(table -> table.unfit() == null)
                .map(formats::of)
                .toList();
    }

    @Override
    public String identity() {
        return Server.usable(primary).identity();
    }

    @Override
    public String timeline() {
        return Server.of(primary).timeline();
    }

    @Override
    public Beginning begin(String capture) {
        Server server = Server.of(primary);
        Slot.drop(primary, capture);
        String create = new Publication(primary, capture).createSql(server);
        primary.transaction(handle -> Sql.execute(handle.getConnection(), create));
        try {
            publishTables(capture);
            Map<Long, Long> versions = CatalogVersions.of(catalog(capture));
            LOG.info(
                    "{}: creating the slot, which waits for transactions that are writing on the primary now",
                    pipeline.name());
            Snapshot snapshot = Snapshot.ofNewSlot(primary, capture, server.version() >= Slot.FAILOVER_VERSION);
            first.set(new TablesChangeReader.First(snapshot, versions));
            String lsn = LogSequenceNumber.valueOf(snapshot.lsn()).asString();
            return new Beginning(lsn, "LSN " + lsn, snapshot::close);
        } catch (Failure failure) {
            abandon(capture);
            throw failure;
        }
    }

    @Override
    public Optional<Beginning> resume(Registration registration) {
        return new TablesInspector(pipeline, primary, staging)
                .usableSlot(registration)
                .map(slot -> {
                    update(registration);
                    String lsn = LogSequenceNumber.valueOf(slot.confirmedLsn()).asString();
                    return new Beginning(lsn, "LSN " + lsn, () -> {});
                });
    }

    @Override
    public Optional<String> leftovers(String capture) {
        return Slot.find(primary, capture).map(slot -> Slot.unread(pipeline.name()));
    }

    @Override
    public void abandon(String capture) {
        Slot.drop(primary, capture);
    }

    @Override
    public void update(Registration registration) {
        Publication publication = new Publication(primary, registration.capture());
        if (!publication.canUnpublish()) {
            // A role that may not make it can still change the file. Doctor says that it is missing.
            new Findings().check(() -> primary.execute(publication.unpublishSql()));
        }
        publishTables(registration.capture());
    }

    private void publishTables(String capture) {
        Publication publication = new Publication(primary, capture);
        Map<TableName, Failure> refused = new HashMap<>();
        // A running capture may get there first, and a lock may soon be gone.
        Waits.until(PUBLISHING_PATIENCE, () -> {
            boolean again = !refused.isEmpty();
            refused.clear();
            refused.putAll(
                    publication.alter(publication.alterations(catalog(capture).tables(), publication.canUnpublish())));
            return refused.isEmpty() || (again && refused.values().stream().noneMatch(Failure::isContention));
        });
        Findings findings = new Findings();
        refused.forEach((table, failure) ->
                findings.problem(failure.about("publishing " + table).text()));
        findings.throwIfAny();
    }

    @Override
    public String script(String capture, boolean setUp) {
        Publication publication = new Publication(primary, capture);
        List<SourceTable> tables = catalog(capture).tables();
        Server server = Server.of(primary);
        Stream<String> creation = publication.state().isEmpty()
                ? Stream.of(publication.createSql(server))
                : publication.canUnpublish() ? Stream.of() : Stream.of(publication.unpublishSql());
        return Stream.concat(
                                creation,
                                Publication.inGroups(publication.alterations(tables, false)).stream()
                                        .map(Publication::sql))
                        .map(sql -> "begin;\nset local lock_timeout = '1s';\n" + sql + "commit;\n")
                        .collect(joining())
                + (Slot.find(primary, capture).isPresent()
                        ? ""
                        : Slot.createSql(capture, server.version() >= Slot.FAILOVER_VERSION));
    }

    @Override
    public ChangeReader open(CaptureWriter captureWriter) {
        TablesChangeReader.First made = first.getAndSet(null);
        if (made != null
                && !LogSequenceNumber.valueOf(made.snapshot().lsn()).asString().equals(captureWriter.position())) {
            made.snapshot().close();
            made = null;
        }
        return new TablesChangeReader(
                pipeline, catalog(captureWriter.pipeline().capture()), staging, captureWriter, made);
    }

    @Override
    public Registration followFailover(Registration registration) {
        return new TablesInspector(pipeline, primary, staging).followFailover(registration);
    }

    @Override
    public SourceHealth inspect(Registration registration) {
        return new TablesInspector(pipeline, primary, staging).inspect(registration);
    }

    @Override
    public boolean isKnown(Registration registration, Map<TableName, Mirrored> known) {
        return TableRecords.isKnown(catalog(registration.capture()).tables(), known);
    }

    @Override
    public Predicate<Registration> present() {
        return new CatchUp(primary)::isStaged;
    }

    @Override
    public Optional<Enricher> enricher() {
        return Optional.of(Enricher.ofTables(primary, pipeline));
    }

    @Override
    public void afterLookups(Registration registration) {
        standbys.awaitPresent(registration.capture());
    }

    @Override
    public SourceRows rows() {
        return new TableRows(primary, config, new Layouts(staging, pipeline.name()));
    }
}
