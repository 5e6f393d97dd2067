package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.config.TablesSource;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Layouts;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Streams until a copy is asked for. Then it takes a snapshot, streams up to exactly that, copies from it for a while,
 * and streams again.
 */
final class TablesChangeReader implements ChangeReader {
    /** How long the stream stands still for a copy, and the primary keeps a snapshot. The first copy has one snapshot however long it takes. */
    private static final Duration TURN = Duration.ofSeconds(10);

    private static final Duration FIRST_PATIENCE = Duration.ofSeconds(1);
    private static final Duration MOST_PATIENCE = Duration.ofMinutes(1);
    private static final Logger LOG = LoggerFactory.getLogger(TablesChangeReader.class);

    private final Catalog catalog;
    private final Database staging;
    private final CaptureWriter captureWriter;

    private final TableWatch watch;
    private final Copies copies;
    private final boolean sharesWal;
    private final Interval copyCheck = new Interval(Duration.ofMillis(500));

    private @Nullable StreamReader stream;
    private @Nullable Snapshot snapshot;
    private @Nullable Copier copier;

    /** Copies that were asked for after the snapshot was taken must wait for the next. */
    private long lastServable;

    /** Those up to this id are finished, or cannot be served from this snapshot. */
    private long passed;

    private boolean served;
    private long turnEnds;
    private long nextSnapshot = System.nanoTime();
    private Duration patience = FIRST_PATIENCE;

    /** The snapshot of the slot's making, if the stream has not left it, with the tables' versions just before it. */
    record First(Snapshot snapshot, Map<Long, Long> versions) {}

    TablesChangeReader(
            Pipeline pipeline, Catalog catalog, Database staging, CaptureWriter captureWriter, @Nullable First first) {
        this.catalog = catalog;
        this.staging = staging;
        this.captureWriter = captureWriter;
        Formats formats =
                new Formats(catalog.primary(), (TablesSource) pipeline.source(), new Layouts(staging, pipeline.name()));
        this.watch = new TableWatch(pipeline, catalog, formats, captureWriter);
        this.copies = new Copies(pipeline.name());
        this.sharesWal = Server.of(staging)
                .sharesClusterWith(captureWriter.pipeline().identity().primaryIdentity());
        watch.look();
        if (first != null && first.versions().equals(watch.versions())) {
            snapshot = first.snapshot();
            lastServable = captureWriter.look(copies::pending).stream()
                    .mapToLong(Copies.Copy::id)
                    .max()
                    .orElse(0);
            startCopying(first.snapshot(), Duration.ofDays(365));
        } else if (first != null) {
            first.snapshot().close();
        }
    }

    @Override
    public void step() {
        if (snapshot != null && snapshot.isLost()) {
            endTurn();
        }
        if (copier != null) {
            watch.lookIfDue();
            copy(copier);
            return;
        }
        if (stream == null) {
            stream = new StreamReader(watch, captureWriter, sharesWal);
        }
        if (stream.step(snapshot == null ? Long.MAX_VALUE : snapshot.lsn())) {
            stream.close();
            stream = null;
            startCopying(requireNonNull(snapshot), TURN);
        } else if (stream.isSettled()) {
            watch.lookIfDue();
            if (snapshot == null && copyCheck.due() && System.nanoTime() - nextSnapshot >= 0) {
                takeSnapshot();
            }
        }
    }

    private void takeSnapshot() {
        List<Copies.Copy> pending = captureWriter.look(copies::pending);
        if (pending.stream().noneMatch(copy -> hasRoom(copy, 2))) {
            return;
        }
        lastServable = pending.get(pending.size() - 1).id();
        snapshot = Snapshot.now(catalog.primary(), patience).orElse(null);
        if (snapshot == null) {
            LOG.info(
                    "{}: a copy waits for a transaction that is writing on the primary",
                    captureWriter.pipeline().name());
            nextSnapshot = System.nanoTime() + 4 * patience.toNanos();
        }
        patience =
                snapshot != null ? FIRST_PATIENCE : Collections.min(List.of(patience.multipliedBy(2), MOST_PATIENCE));
    }

    /** A backfill that has filled the queue goes on when half is delivered, so that it does not take a snapshot for every chunk. */
    private boolean hasRoom(Copies.Copy copy, int divisor) {
        return copy.hasRoom(staging, captureWriter.pipeline().queue(), divisor);
    }

    private void startCopying(Snapshot from, Duration turn) {
        copier = new Copier(watch, captureWriter, from);
        passed = 0;
        turnEnds = System.nanoTime() + turn.toNanos();
    }

    private void copy(Copier current) {
        Copies.Copy next =
                captureWriter.look(handle -> copies.next(handle, passed)).orElse(null);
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
        copier = null;
        nextSnapshot = System.nanoTime() + (served ? 0 : FIRST_PATIENCE.toNanos());
        served = false;
    }

    @Override
    public void close() {
        Optional.ofNullable(stream).ifPresent(StreamReader::close);
        Optional.ofNullable(snapshot).ifPresent(Snapshot::close);
    }
}
