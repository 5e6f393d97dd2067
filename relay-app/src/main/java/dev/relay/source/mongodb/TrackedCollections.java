package dev.relay.source.mongodb;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The collections that are mirrored at the stream's position, each with its UUID as its state, and what sinks must be
 * told when one comes or goes. The caller commits.
 */
final class TrackedCollections {
    private final CollectionCatalog catalog;
    private final CaptureWriter captureWriter;
    private final SnapshotRequests snapshots;
    private final Map<TableName, Mirrored> known;

    TrackedCollections(CollectionCatalog catalog, CaptureWriter captureWriter) {
        this.catalog = catalog;
        this.captureWriter = captureWriter;
        this.snapshots = captureWriter.snapshots();
        this.known = Mirrored.all(captureWriter, snapshots.pipeline());
    }

    Map<TableName, Mirrored> all() {
        return Map.copyOf(known);
    }

    Mirrored get(TableName name) {
        return known.getOrDefault(name, Mirrored.unknown(name));
    }

    /** For a new, empty collection: the stream brings all its documents. */
    void follow(TableName name, String uuid, ChangeEvent.Commit at) {
        replace(new Mirrored(name, uuid, null, null), at);
    }

    /** For one with documents that the stream does not bring. */
    void snapshot(TableName name, String uuid, ChangeEvent.Commit at) {
        if (replace(new Mirrored(name, uuid, null, null), at)) {
            sendIndexes(name, List.of(), at);
            return;
        }
        snapshots.add(SnapshotRequest.ofTable(name, List.of(), false, false, catalog.estimate(name)));
        snapshots.forget(List.of());
    }

    /** The name has no collection now. The note tells of a view or a time series. */
    void drop(TableName name, @Nullable String note, ChangeEvent.Commit at) {
        replace(new Mirrored(name, null, null, note), at);
    }

    /** The filter no longer takes it. Sinks keep what they have. */
    void release(TableName name) {
        store(new Mirrored(name, get(name).state() == null ? null : Mirrored.STALE, null, null));
    }

    /**
     * Returns whether sinks get a repair in place of a truncate and a snapshot. They do if they may hold anything of
     * the collection. A repair that is under way starts again, since its requests are cancelled here.
     */
    private boolean replace(Mirrored now, ChangeEvent.Commit at) {
        Sweeps sweeps = new Sweeps(captureWriter, snapshots.pipeline());
        String state = get(now.table()).state();
        boolean repaired = Mirrored.STALE.equals(state) || sweeps.isRepairing(now.table());
        if (repaired) {
            captureWriter.execute(sweeps.repairSql(
                    now.table(), captureWriter.pipeline().definition().sinkNames()));
        } else if (state != null) {
            captureWriter.add(Documents.removal(now.table(), "", at));
        }
        store(now);
        return repaired;
    }

    private void store(Mirrored now) {
        snapshots.cancel(now.table());
        RepeatedIds.forget(captureWriter, now.table());
        captureWriter.execute(now.storeSql(snapshots.pipeline()));
        known.put(now.table(), now);
        known.remove(now.table(), Mirrored.unknown(now.table()));
    }

    /** Whether the filter takes the name, and no collection has it. */
    boolean isAbsent(TableName name) {
        return catalog.scope().takes(name) && get(name).state() == null;
    }

    /** False if the name has since gone, or passed to another collection, which the stream has yet to tell. */
    boolean isCurrent(TableName name) {
        return catalog.has(name, get(name).state());
    }

    void sendIndexes(TableName name, List<String> done, ChangeEvent.Commit at) {
        if (isCurrent(name)) {
            captureWriter.add(Documents.indexes(name, catalog.indexes(name), at), false, done);
        }
    }
}
