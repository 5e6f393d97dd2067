package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.SnapshotRequest;
import dev.relay.staging.SnapshotRequests;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;

/**
 * Serves snapshots between the stream's batches. A document that is read is at least as new as every change before it
 * in the queue, and whatever made it newer is still to come in the stream.
 */
record CollectionSnapshotter(
        Database staging,
        CaptureWriter captureWriter,
        TrackedCollections tracked,
        DocumentReader reader,

        RepeatedIds repeatedIds) {
    /** Stages and commits one chunk. Returns false if no snapshot can go on now. */
    boolean serve(StreamPosition position) {
        for (SnapshotRequests.Task task : captureWriter.snapshots().pending()) {
            TableName name = task.request().table();
            if (!tracked.get(name).isMirrored()) {
                if (tracked.isAbsent(name)) {
                    stageRemovals(task.request(), task.request().removedKeys(), false, position.moment());
                    captureWriter.snapshots().advance(task, null, 0);
                } else {
                    captureWriter.snapshots().cancel(name);
                }
            } else if (task.hasRoom(staging, captureWriter.pipeline().queue(), 1) && tracked.isCurrent(name)) {
                reader.notBefore(position.through());
                stageOrFail(task, position.moment());
            } else {
                continue;
            }
            captureWriter.commit(position.text());
            return true;
        }
        return false;
    }

    private void stageOrFail(SnapshotRequests.Task task, ChangeEvent.Commit at) {
        List<String> keys = task.request().keys();
        try {
            if (keys == null) {
                stageChunk(task, at);
            } else {
                stageKeys(task, keys, at);
            }
        } catch (MongoException error) {
            if (task.request().condition() == null || !Conditions.areToBlame(error)) {
                throw error;
            }
            captureWriter
                    .snapshots()
                    .fail(task, Conditions.problem(task.request().table(), error));
        }
    }

    private void stageChunk(SnapshotRequests.Task task, ChangeEvent.Commit at) {
        SnapshotRequest request = task.request();
        BsonDocument condition = Conditions.parse(request.condition());
        DocumentReader.Chunk chunk = reader.chunk(request.table(), condition, task.position());
        if (request.emptyFirst() && task.position() == null) {
            stageRemovals(request, List.of(""), false, at);
        }
        Set<String> heldBack = repeatedIds.possible()
                ? heldBack(
                        request,
                        chunk.documents().stream().map(DocumentReader::key).toList())
                : Set.of();
        chunk.documents().forEach(document -> stage(request, document, at, heldBack));
        if (chunk.next() == null && condition.isEmpty()) {
            tracked.sendIndexes(request.table(), request.done(), at);
        }
        captureWriter.snapshots().advance(task, chunk.next(), chunk.documents().size());
    }

    private void stageKeys(SnapshotRequests.Task task, List<String> keys, ChangeEvent.Commit at) {
        SnapshotRequest request = task.request();
        Set<String> gone = new LinkedHashSet<>(keys);
        Set<String> heldBack = heldBack(request, keys);
        reader.byKeys(request.table(), keys, document -> {
            stage(request, document, at, heldBack);
            gone.remove(DocumentReader.key(document));
            return true;
        });
        stageRemovals(request, gone, request.replay(), at);
        captureWriter.snapshots().advance(task, null, keys.size());
    }

    private void stageRemovals(
            SnapshotRequest request, Collection<String> keys, boolean replay, ChangeEvent.Commit at) {
        keys.forEach(key -> captureWriter.add(Documents.removal(request.table(), key, at), replay, request.done()));
    }

    private Set<String> heldBack(SnapshotRequest request, List<String> keys) {
        Set<String> repeated = repeatedIds.among(request.table(), keys);
        repeatedIds.record(request.table(), keys, repeated);
        return repeated;
    }

    private void stage(SnapshotRequest request, RawBsonDocument document, ChangeEvent.Commit at, Set<String> heldBack) {
        ChangeEvent read = Documents.whole(ChangeEvent.Op.READ, request.table(), document, at);
        if (!heldBack.contains(read.key())) {
            captureWriter.add(read, request.replay(), request.done());
        }
        captureWriter.keepAlive();
    }
}
