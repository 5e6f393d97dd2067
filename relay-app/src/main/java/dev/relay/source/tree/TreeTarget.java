package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.relay.config.DocumentsSource;
import dev.relay.config.Pipeline;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.RowEstimate;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Lsn;
import dev.relay.source.tables.ChangeTarget;
import dev.relay.source.tables.UsedColumns;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.EventSelect;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.TableSchemas;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes what capture reads of a tree's tables. It follows their DDL, and passes their changes to a {@link Linker} in batches. */
final class TreeTarget implements ChangeTarget {
    private static final Logger LOG = LoggerFactory.getLogger(TreeTarget.class);
    private static final int HELD_CHANGES = 5_000;
    private static final int HELD_BYTES = 4 << 20;

    private final DocumentsSource config;
    private final Database primary;
    private final CaptureWriter captureWriter;
    private final Function<@Nullable Tree, Tree> resolver;
    private final TreeRecord record;
    private final TableSchemas schemas;
    private final PagePacer pacer;
    private final List<String> sinks;
    private final boolean filtered;
    private final List<Linker.Change> held = new ArrayList<>();

    private @Nullable Tree tree;
    private @Nullable Linker linker;
    private long bytes;
    private long generation = -1;

    /** The resolver is given the earlier tree. */
    TreeTarget(
            Pipeline pipeline,
            DocumentsSource config,
            Database primary,
            Database staging,
            CaptureWriter captureWriter,
            Function<@Nullable Tree, Tree> resolver) {
        this.config = config;
        this.primary = primary;
        this.captureWriter = captureWriter;
        this.resolver = resolver;
        this.record = new TreeRecord(captureWriter, captureWriter.pipeline().name());
        this.schemas = new TableSchemas(staging, captureWriter.pipeline().name());
        this.pacer = new PagePacer(staging, captureWriter.pipeline());
        this.sinks = pipeline.sinkNames();
        this.filtered = pipeline.sinks().stream().anyMatch(sink -> sink.where() != null);
        // The links' statistics may be those of an empty table, however many there are by now.
        captureWriter.execute(EventSelect.PLANNER_SETTINGS);
        captureWriter.commitBookkeeping();
        record.read().ifPresent(this::adopt);
    }

    private void adopt(TreeRecord.Stored stored) {
        byte[] secret =
                config.maskKey() == null ? new byte[0] : config.maskKey().derive("links");
        tree = stored.tree();
        linker = new Linker(primary, captureWriter, stored, secret);
    }

    @Override
    public void add(ChangeEvent event, @Nullable String rejection, boolean replay, List<String> done) {
        // A row that was rejected for its bytes fails again when a document reads it, and that becomes the dead letter.
        Linker.Change change = new Linker.Change(event, replay, done, !done.isEmpty() && done.containsAll(sinks));
        if (event.op() == ChangeEvent.Op.TRUNCATE) {
            flush();
            requireNonNull(linker).truncate(change);
            return;
        }
        held.add(change);
        Row row = event.after();
        bytes += row == null ? 0 : row.size();
        if (held.size() >= HELD_CHANGES || bytes > HELD_BYTES) {
            flush();
        }
    }

    @Override
    public void flush() {
        if (!held.isEmpty()) {
            requireNonNull(linker).apply(held);
            held.clear();
            bytes = 0;
        }
    }

    @Override
    public boolean keepsRows() {
        return true;
    }

    @Override
    public TableName sentAs(TableName table) {
        return config.table();
    }

    /** A column that documents come to hold changes the tree, and that asks for its own snapshot. */
    @Override
    public Optional<UsedColumns> usedColumns(TableName table) {
        return Optional.ofNullable(tree)
                .map(known -> new UsedColumns(known.levels().stream()
                        .filter(level -> level.table().equals(table))
                        .flatMap(level -> Stream.concat(level.used(), level.watched().stream()))
                        .map(Level.Attribute::position)
                        .collect(toSet())));
    }

    @Override
    public boolean lostRows(TableName table) {
        flush();
        // The loss is noticed late, so a snapshot that has since ended may have missed rows that documents held.
        return linker != null && linker.forgetEmbedded(table, false);
    }

    @Override
    public void betweenTransactions(long catalog) {
        if (catalog != generation) {
            followCatalog();
            captureWriter.commitBookkeeping();
            generation = catalog;
        }
        long lsn = Optional.ofNullable(captureWriter.position()).map(Lsn::parse).orElse(0L);
        requireNonNull(linker).advanceFanOuts(pacer, lsn);
    }

    /** If the tables no longer fit the file, capture goes on with the old tree, so that the primary keeps no WAL. */
    private void followCatalog() {
        Tree earlier = tree;
        Tree now;
        try {
            now = resolver.apply(earlier);
        } catch (Failure failure) {
            if (earlier == null || failure.kind() == Failure.Kind.UNAVAILABLE) {
                throw failure;
            }
            record.recordProblem(failure.text());
            // Workers meet the problem only when they have a document to build.
            LOG.warn("{}: {}", record.pipeline(), TreeRecord.halted(failure.text()));
            return;
        }
        Optional<TreeRecord.Standing> standing = record.standing();
        if (standing.map(TreeRecord.Standing::problem).isPresent()) {
            LOG.info("{}: the tables fit the file again", record.pipeline());
        } else if (now.equals(earlier)
                && standing.filter(known -> known.isFor(captureWriter.pipeline()))
                        .isPresent()) {
            return;
        }
        TreeRecord.Stored stored = record.store(now, schemas.idOf(now.document()), captureWriter.pipeline());
        if (earlier != null) {
            record.trimLinks(stored, earlier);
        }
        adopt(stored);
        now.changedSince(earlier).stream()
                .sorted(Comparator.comparing(config.table()::equals))
                .forEach(table -> copyLast(now, table, earlier != null && filtered));
    }

    /** Puts a snapshot of the table behind the others. The root's comes last, so that each document is sent once. */
    private void copyLast(Tree now, TableName table, boolean replays) {
        long oid = now.levels().stream()
                .filter(level -> level.table().equals(table))
                .findAny()
                .orElseThrow()
                .oid();
        // Only a replay deletes a document that a sink's own filter has come to refuse.
        SnapshotRequest request =
                SnapshotRequest.ofTable(table, List.of(), false, replays, RowEstimate.of(primary, oid));
        SnapshotRequests snapshots = captureWriter.snapshots();
        Optional<SnapshotRequests.Task> asked = snapshots.pending(table).stream()
                .filter(task -> task.position() == null && task.request().covers(request))
                .findFirst();
        asked.ifPresent(snapshots::cancel);
        snapshots.add(asked.map(SnapshotRequests.Task::request).orElse(request));
    }
}
