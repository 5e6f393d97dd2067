package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.Database;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Registry;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Streams, and gives pending snapshots turns. The stream catches up after each turn, so the oplog need not outlast a snapshot. */
final class MongoChangeReader implements ChangeReader {
    private static final int BATCH_EVENTS = 5000;

    private final MongoServer server;
    private final Database staging;
    private final CaptureWriter captureWriter;
    private final CollectionCatalog catalog;
    private final DocumentReader reader;
    private final CatalogWatch watch;
    private final EventStager stager;
    private final CollectionSnapshotter snapshotter;
    private final Interval snapshotCheck = new Interval(Duration.ofMillis(500));
    private final Interval snapshotTurn = new Interval(Duration.ofSeconds(1));

    /** How often a position is stored that only other collections' writes have moved. */
    private final Interval idleCommit = new Interval(Duration.ofSeconds(1));

    private @Nullable ChangeStream stream;
    private boolean snapshotting;
    private boolean caughtUp;
    private long catchUpTo;

    MongoChangeReader(MongoServer server, Scope scope, Database staging, CaptureWriter captureWriter) {
        this.server = server;
        this.staging = staging;
        this.captureWriter = captureWriter;
        this.catalog = new CollectionCatalog(server.client(), scope);
        this.catchUpTo = catalog.now();
        TrackedCollections tracked = new TrackedCollections(catalog, captureWriter);
        this.reader = new DocumentReader(server.client());
        this.watch = new CatalogWatch(catalog, tracked);
        RepeatedIds repeatedIds = new RepeatedIds(catalog.isSharded(), reader, captureWriter);
        this.stager = new EventStager(scope, captureWriter, tracked, watch, reader, repeatedIds);
        this.snapshotter = new CollectionSnapshotter(staging, captureWriter, tracked, reader, repeatedIds);
    }

    @Override
    public void step() {
        server.run(() -> {
            try {
                if (stream != null && snapshotting && caughtUp) {
                    snapshot(stream.position());
                } else {
                    read();
                }
            } catch (Gap gap) {
                String cause = String.valueOf(gap.getMessage());
                new Registry(staging).recordGap(captureWriter.pipeline(), cause);
                throw Failure.needsPerson(captureWriter.pipeline().gapProblem(cause));
            }
        });
    }

    private void snapshot(StreamPosition position) {
        snapshotting = snapshotter.serve(position);
        if (snapshotting && snapshotTurn.due()) {
            catchUpTo = catalog.now();
            caughtUp = position.covers(catchUpTo);
        }
    }

    private void read() throws Gap {
        List<StreamEvent> batch;
        try {
            if (stream == null) {
                stream = new ChangeStream(server.client(), catalog.scope(), start(), BATCH_EVENTS);
            }
            StreamPosition before = stream.position();
            batch = stream.next();
            if (stream.hasReopened() && Rewind.hasHappened(catalog, before)) {
                throw new Gap(ChangeStream.WENT_BACK);
            }
        } catch (MongoException error) {
            throw ChangeStream.gap(error).map(Gap::new).orElseThrow(() -> error);
        }
        StreamPosition position = stream.position();
        if (!batch.isEmpty()) {
            stager.stage(batch);
            captureWriter.commit(position.text());
        }
        boolean mended = watch.reconcile(position);
        if (mended || (!position.text().equals(captureWriter.position()) && idleCommit.due())) {
            captureWriter.commit(position.text());
        }
        caughtUp = batch.isEmpty() || position.covers(catchUpTo);
        snapshotting = snapshotting || mended || snapshotCheck.due();
    }

    private StreamPosition start() {
        String stored = captureWriter.position();
        return stored == null ? StreamPosition.at(catalog.now()) : StreamPosition.parse(stored);
    }

    @Override
    public void close() {
        if (stream != null) {
            stream.close();
        }
        reader.close();
    }
}
