package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.config.TablesSource;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.TableSchemas;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Streams until a snapshot is requested. Then it takes a {@link SlotSnapshot}, streams up to exactly its LSN, serves
 * requests from it for one turn, and streams again.
 */
final class TablesChangeReader implements ChangeReader {
    /** How long the stream stands still, and the primary keeps old row versions. Only the turn of a new slot has no limit. */
    private static final Duration TURN = Duration.ofSeconds(10);

    private static final Duration FIRST_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration LONGEST_TIMEOUT = Duration.ofMinutes(1);
    private static final Logger LOG = LoggerFactory.getLogger(TablesChangeReader.class);

    private final TableCatalog catalog;
    private final Database staging;
    private final CaptureWriter captureWriter;

    private final TableWatch watch;
    private final SnapshotRequests snapshots;
    private final boolean sharesWal;
    private final Interval snapshotCheck = new Interval(Duration.ofMillis(500));

    private @Nullable StreamReader stream;
    private @Nullable SlotSnapshot snapshot;
    private @Nullable TableSnapshotter snapshotter;

    /** Requests that came after the {@link SlotSnapshot} was taken must wait for the next. */
    private long lastServable;

    /** Those up to this id are finished, or cannot be served from this snapshot. */
    private long passed;

    private boolean served;
    private long turnEnds;
    private long nextSnapshot = System.nanoTime();
    private Duration timeout = FIRST_TIMEOUT;

    /** The snapshot that was taken with the slot, if the stream is still there, and the tables' versions just before it. */
    record First(SlotSnapshot snapshot, Map<Long, Long> versions) {}

    TablesChangeReader(
            Pipeline pipeline,
            TablesSource config,
            TableCatalog catalog,
            Database staging,
            CaptureWriter captureWriter,
            ChangeTarget target,
            @Nullable First first) {
        this.catalog = catalog;
        this.staging = staging;
        this.captureWriter = captureWriter;
        Formats formats = new Formats(catalog.primary(), config, new TableSchemas(staging, pipeline.name()));
        this.watch = new TableWatch(pipeline, catalog, formats, captureWriter, target);
        this.snapshots = captureWriter.snapshots();
        this.sharesWal = Server.of(staging)
                .sharesClusterWith(captureWriter.pipeline().identity().primaryIdentity());
        watch.look();
        target.betweenTransactions(watch.generation());
        if (first != null && first.versions().equals(watch.versions())) {
            snapshot = first.snapshot();
            lastServable = snapshots.pending().stream()
                    .mapToLong(SnapshotRequests.Task::id)
                    .max()
                    .orElse(0);
            startTurn(first.snapshot(), Duration.ofDays(365));
        } else if (first != null) {
            first.snapshot().close();
        }
    }

    @Override
    public void step() {
        if (snapshot != null && snapshot.isLost()) {
            endTurn();
        }
        if (snapshotter != null) {
            attend();
            snapshot(snapshotter);
            return;
        }
        if (stream == null) {
            stream = new StreamReader(watch, captureWriter, sharesWal);
        }
        if (stream.step(snapshot == null ? Long.MAX_VALUE : snapshot.lsn())) {
            stream.close();
            stream = null;
            startTurn(requireNonNull(snapshot), TURN);
        } else if (stream.isSettled()) {
            attend();
            if (snapshot == null && snapshotCheck.due() && System.nanoTime() - nextSnapshot >= 0) {
                takeSnapshot();
            }
        }
    }

    private void attend() {
        watch.lookIfDue();
        watch.target().betweenTransactions(watch.generation());
    }

    private void takeSnapshot() {
        List<SnapshotRequests.Task> pending = snapshots.pending();
        if (pending.stream().noneMatch(task -> hasRoom(task, 2))) {
            return;
        }
        lastServable = pending.get(pending.size() - 1).id();
        snapshot = SlotSnapshot.now(catalog.primary(), timeout).orElse(null);
        if (snapshot == null) {
            LOG.info(
                    "{}: a copy waits for a transaction that is writing on the primary",
                    captureWriter.pipeline().name());
            nextSnapshot = System.nanoTime() + 4 * timeout.toNanos();
        }
        timeout = snapshot != null ? FIRST_TIMEOUT : Collections.min(List.of(timeout.multipliedBy(2), LONGEST_TIMEOUT));
    }

    /** A backfill that has filled the queue goes on when half is delivered, so that it does not borrow a slot for every chunk. */
    private boolean hasRoom(SnapshotRequests.Task task, int divisor) {
        return task.hasRoom(staging, captureWriter.pipeline().queue(), divisor);
    }

    private void startTurn(SlotSnapshot from, Duration turn) {
        snapshotter = new TableSnapshotter(watch, captureWriter, from);
        passed = 0;
        turnEnds = System.nanoTime() + turn.toNanos();
    }

    private void snapshot(TableSnapshotter current) {
        SnapshotRequests.Task next = snapshots.next(passed).orElse(null);
        if (next == null || next.id() > lastServable || System.nanoTime() - turnEnds > 0) {
            endTurn();
        } else if (hasRoom(next, 1) && current.serve(next)) {
            served = true;
            passed = next.id() - 1;
        } else {
            // A table that is locked, or has changed, must not hold up the others.
            passed = next.id();
        }
    }

    private void endTurn() {
        requireNonNull(snapshot).close();
        snapshot = null;
        snapshotter = null;
        nextSnapshot = System.nanoTime() + (served ? 0 : FIRST_TIMEOUT.toNanos());
        served = false;
    }

    @Override
    public void close() {
        Optional.ofNullable(stream).ifPresent(StreamReader::close);
        Optional.ofNullable(snapshot).ifPresent(SlotSnapshot::close);
    }
}
