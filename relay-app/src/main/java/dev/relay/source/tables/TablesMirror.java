package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.config.Spelling;
import dev.relay.config.TablesSource;
import dev.relay.enrich.Enricher;
import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.source.mirror.Mirror;
import dev.relay.source.mirror.SourceRows;
import dev.relay.source.slot.AbandonedSlot;
import dev.relay.source.slot.Lsn;
import dev.relay.source.slot.Primary;
import dev.relay.source.slot.Slot;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.TableSchemas;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The {@code tables} source: Relay reads the slot of a publication that lists the tables. */
public class TablesMirror extends Mirror {
    private static final Logger LOG = LoggerFactory.getLogger(TablesMirror.class);

    private static final Duration PUBLISHING_TIMEOUT = Duration.ofSeconds(3);

    private final TablesSource config;
    private final Database primary;
    private final TablesInspector inspector;
    private final AtomicReference<TablesChangeReader.@Nullable First> first = new AtomicReference<>();

    public TablesMirror(
            Pipeline pipeline, TablesSource config, Database primary, Database staging, SinkCheck sinkCheck) {
        super(pipeline, new Primary(pipeline, primary, staging), staging, sinkCheck, "table");
        this.config = config;
        this.primary = primary;
        this.inspector = new TablesInspector(pipeline, primary, staging);
    }

    private TableCatalog catalog(String capture) {
        return new TableCatalog(
                primary, config.tables(), capture, Rulebook.of(config, primary, staging, pipeline.name()));
    }

    @Override
    protected List<TableSchema> checkTables(String capture, boolean setUp, Findings findings) {
        if (server().identity().equals(Server.of(staging).identity())) {
            throw Failure.needsPerson(
                    "staging is the primary's own database, and Relay writes no row there. Create another database for staging.");
        }
        TableCatalog catalog = catalog(capture);
        List<SourceTable> tables = catalog.tables();
        new TablesPrerequisites(primary, findings).check(catalog, tables, setUp);
        if (setUp) {
            // Setup's role may have fewer rights than the workers'. It must not unpublish a table that they can read.
            Map<TableName, Mirrored> known = Mirrored.all(staging, pipeline.name());
            tables.stream()
                    .filter(table -> table.unreadable()
                            && known.getOrDefault(table.name(), Mirrored.unknown(table.name()))
                                    .isWanted())
                    .forEach(table ->
                            findings.problem(table.name() + " cannot be copied by this role: " + table.unfit()));
        }
        AbandonedSlot.find(
                        primary,
                        staging,
                        capture,
                        tables.stream().map(SourceTable::oid).toList())
                .ifPresent(slot -> findings.warning(slot.advice()));
        Formats formats = new Formats(primary, config, new TableSchemas(staging, pipeline.name()));
        // An enrichment may be for a table that is left out for now.
        Enricher.checkTables(primary, pipeline, tables.stream().map(formats::of).toList(), findings);
        return tables.stream()
                .filter(table -> table.unfit() == null)
                .map(formats::of)
                .toList();
    }

    @Override
    protected StreamStart createCapture(String capture) {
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
            SlotSnapshot snapshot = SlotSnapshot.ofNewSlot(primary, capture, server.version() >= Slot.FAILOVER_VERSION);
            first.set(new TablesChangeReader.First(snapshot, versions));
            return startAt(snapshot.lsn(), snapshot::close);
        } catch (Failure failure) {
            Slot.drop(primary, capture);
            throw failure;
        }
    }

    @Override
    protected Optional<StreamStart> resumeCapture(Registration registration) {
        return inspector.usableSlot(registration).map(slot -> {
            updateCapture(registration);
            return startAt(slot.confirmedLsn(), () -> {});
        });
    }

    private static StreamStart startAt(long lsn, Runnable release) {
        return new StreamStart(Lsn.text(lsn), "LSN " + Lsn.text(lsn), release);
    }

    @Override
    protected void updateCapture(Registration registration) {
        Publication publication = new Publication(primary, registration.capture());
        if (!publication.canUnpublish()) {
            // A role that may not make the function can still change the file, and gets a warning.
            BestEffort.run(() -> primary.execute(publication.unpublishSql()));
        }
        publishTables(registration.capture());
    }

    @Override
    protected void checkCapture(Registration registration, Findings findings) {
        if (!new Publication(primary, registration.capture()).canUnpublish()) {
            findings.warning(
                    "only the publication's owner can take out a table that loses its key, whose UPDATEs fail until then."
                            + " To let the workers do it, run relay setup as that role.");
        }
    }

    private void publishTables(String capture) {
        Publication publication = new Publication(primary, capture);
        Map<TableName, Failure> refused = new HashMap<>();
        // A running capture may get there first, and a lock may soon be gone.
        Waits.until(PUBLISHING_TIMEOUT, () -> {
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
    protected String sourceScript(String capture) {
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
    protected ChangeReader open(CaptureWriter captureWriter) {
        TablesChangeReader.First made = first.getAndSet(null);
        if (made != null && !Lsn.text(made.snapshot().lsn()).equals(captureWriter.position())) {
            made.snapshot().close();
            made = null;
        }
        return new TablesChangeReader(
                pipeline,
                config,
                catalog(captureWriter.pipeline().capture()),
                staging,
                captureWriter,
                target(captureWriter),
                made);
    }

    protected ChangeTarget target(CaptureWriter captureWriter) {
        return new QueueTarget(captureWriter);
    }

    /** Throws, with the fix, unless the table exists and is fit to be captured. */
    protected final TableSchema requireTable(String capture, TableName name) {
        TableCatalog catalog = catalog(capture);
        List<String> names =
                catalog.names().values().stream().map(TableName::toString).toList();
        SourceTable table = catalog.find(name)
                .filter(found -> names.contains(name.toString()))
                .orElseThrow(() -> Failure.needsPerson(primary + " has no table " + name
                        + ". A view will not do, and a partition goes by its parent's name. "
                        + Spelling.hint(name.toString(), names)));
        if (table.unfit() != null) {
            throw Failure.needsPerson(name + " cannot be captured: " + table.unfit());
        }
        return new Formats(primary, config, new TableSchemas(staging, pipeline.name())).of(table);
    }

    @Override
    protected Registration followFailover(Registration registration) {
        return inspector.followFailover(registration);
    }

    @Override
    protected SourceHealth inspect(Registration registration) {
        return inspector.inspect(registration);
    }

    @Override
    protected boolean isKnown(Registration registration, Map<TableName, Mirrored> known) {
        return TableRecords.isKnown(catalog(registration.capture()).tables(), known);
    }

    @Override
    public Optional<Enricher> enricher(Registration registration) {
        return Optional.of(Enricher.ofTables(primary, pipeline));
    }

    @Override
    public Optional<TableSchema> lastSchema(TableName table) {
        return new TableSchemas(staging, pipeline.name()).last(table);
    }

    @Override
    public SourceRows rows() {
        return new TableRows(primary, catalog(""), config, new TableSchemas(staging, pipeline.name()));
    }
}
