package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.config.TablesSource;
import dev.relay.event.Layout;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.mirror.Feed;
import dev.relay.source.slot.Message;
import dev.relay.staging.Copies;
import dev.relay.staging.Intake;
import dev.relay.staging.Layouts;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Streams until a copy is asked for. Then it takes a snapshot, streams up to exactly that, copies from it for a while,
 * and streams again.
 */
final class TablesFeed implements Feed {
    /** How long the stream stands still for a copy, and the primary keeps a snapshot. The first copy has one snapshot however long it takes. */
    private static final Duration TURN = Duration.ofSeconds(10);

    private static final Duration FIRST_PATIENCE = Duration.ofSeconds(1);
    private static final Duration MOST_PATIENCE = Duration.ofMinutes(1);
    private static final Logger LOG = LoggerFactory.getLogger(TablesFeed.class);

    private final Catalog catalog;
    private final Database staging;
    private final Intake intake;
    private final Formats formats;
    private final Layouts layouts;
    private final TableWatch watch;
    private final Copies copies;
    private final boolean sharesWal;
    private final Interval copyCheck = new Interval(Duration.ofMillis(500));

    private @Nullable StreamReader stream;
    private @Nullable Snapshot snapshot;
    private @Nullable Copier copier;

    /** Copies that were asked for after the snapshot was taken must wait for the next. */
    private long lastServable;

    private long turnEnds;
    private long nextSnapshot = System.nanoTime();
    private Duration patience = FIRST_PATIENCE;

    /** The first snapshot is that of the slot's making, if the stream has not left it. */
    TablesFeed(Pipeline pipeline, Catalog catalog, Database staging, Intake intake, @Nullable Snapshot first) {
        this.catalog = catalog;
        this.staging = staging;
        this.intake = intake;
        this.layouts = new Layouts(staging, pipeline.name());
        this.formats = new Formats(catalog.primary(), (TablesSource) pipeline.source(), layouts);
        this.watch = new TableWatch(pipeline, catalog, intake);
        this.copies = new Copies(pipeline.name());
        this.sharesWal = Server.of(staging).sharesClusterWith(Server.of(catalog.primary()));
        if (!watch.lookIfDue() && first != null) {
            snapshot = first;
            lastServable = Long.MAX_VALUE;
            startCopying(first, Duration.ofDays(365));
        } else if (first != null) {
            first.close();
        }
    }

    @Override
    public void step() {
        if (copier != null) {
            copy(copier);
            return;
        }
        if (stream == null) {
            stream = new StreamReader(catalog, intake, this::format, watch::truncated, sharesWal);
        }
        if (stream.step(snapshot == null ? Long.MAX_VALUE : snapshot.lsn())) {
            stream.close();
            stream = null;
            startCopying(requireNonNull(snapshot), TURN);
        } else if (stream.isSettled() && snapshot == null) {
            watch.lookIfDue();
            if (copyCheck.due() && System.nanoTime() - nextSnapshot >= 0) {
                takeSnapshot();
            }
        }
    }

    private void takeSnapshot() {
        List<Copies.Copy> pending = intake.look(copies::pending);
        if (pending.stream().noneMatch(copy -> hasRoom(copy, 2))) {
            return;
        }
        lastServable = pending.get(pending.size() - 1).id();
        snapshot = Snapshot.now(catalog.primary(), patience).orElse(null);
        if (snapshot == null) {
            LOG.info(
                    "{}: a copy waits for a transaction that is writing on the primary",
                    intake.pipeline().name());
            nextSnapshot = System.nanoTime() + 4 * patience.toNanos();
        }
        patience =
                snapshot != null ? FIRST_PATIENCE : Collections.min(List.of(patience.multipliedBy(2), MOST_PATIENCE));
    }

    /** A backfill that has filled the queue goes on when half is delivered, so that it does not take a snapshot for every chunk. */
    private boolean hasRoom(Copies.Copy copy, int divisor) {
        return copy.hasRoom(staging, intake.pipeline().queue(), divisor);
    }

    private void startCopying(Snapshot from, Duration turn) {
        copier = new Copier(catalog, table -> format(formats.of(table)), intake, from);
        turnEnds = System.nanoTime() + turn.toNanos();
    }

    private void copy(Copier current) {
        Optional<Copies.Copy> next = intake.look(copies::pending).stream()
                .filter(copy -> copy.id() <= lastServable && hasRoom(copy, 1))
                .findFirst();
        if (next.isEmpty() || System.nanoTime() - turnEnds > 0 || !current.serve(next.get())) {
            copier = null;
            requireNonNull(snapshot).close();
            snapshot = null;
        }
    }

    private RowFormat format(Message.Relation relation) {
        Optional<SourceTable> table = watch.tableOf(relation.oid());
        Layout layout = formats.of(relation, table.orElse(null));
        table.ifPresent(found -> watch.streamed(found.oid(), layout));
        return format(layout);
    }

    private RowFormat format(Layout layout) {
        return new RowFormat(layout, layouts.idOf(layout));
    }

    @Override
    public void close() {
        Optional.ofNullable(stream).ifPresent(StreamReader::close);
        Optional.ofNullable(snapshot).ifPresent(Snapshot::close);
    }
}
