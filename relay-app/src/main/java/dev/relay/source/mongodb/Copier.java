package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.event.Change;
import dev.relay.event.Documents;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Serves copies between the stream's batches. A copied document is at least as new as every change before it in the
 * queue, and whatever made it newer is still to come in the stream.
 */
record Copier(
        Database staging,
        CaptureWriter captureWriter,
        Followed followed,
        DocumentReader reader,
        Copies copies,
        RepeatedIds repeatedIds) {
    /** Stages and commits one chunk. Returns false if no copy can go on now. */
    boolean serve(StreamPosition position) {
        for (Copies.Copy copy : staging.query(copies::pending)) {
            TableName name = copy.request().table();
            if (!followed.get(name).isMirrored()) {
                if (followed.isAbsent(name)) {
                    copy.request()
                            .removedKeys()
                            .forEach(key -> captureWriter.add(
                                    Documents.removal(name, key, position.moment()),
                                    false,
                                    copy.request().done()));
                    advance(copy, null, 0);
                } else {
                    captureWriter.inTransaction(handle -> copies.cancel(handle, name));
                }
            } else if (copy.hasRoom(staging, captureWriter.pipeline().queue(), 1) && followed.isCurrent(name)) {
                reader.notBefore(position.through());
                stageOrFail(copy, position.moment());
            } else {
                continue;
            }
            captureWriter.commit(position.text());
            return true;
        }
        return false;
    }

    private void stageOrFail(Copies.Copy copy, Change.Commit at) {
        List<String> keys = copy.request().keys();
        try {
            if (keys == null) {
                stageChunk(copy, at);
            } else {
                stageKeys(copy, keys, at);
            }
        } catch (MongoException error) {
            if (copy.request().condition() == null || !Conditions.areToBlame(error)) {
                throw error;
            }
            captureWriter.inTransaction(handle -> copies.fail(
                    handle, copy.id(), Conditions.problem(copy.request().table(), error)));
        }
    }

    private void stageChunk(Copies.Copy copy, Change.Commit at) {
        Copies.Request request = copy.request();
        BsonDocument condition = Conditions.parse(request.condition());
        DocumentReader.Chunk chunk = reader.chunk(request.table(), condition, copy.position());
        if (request.emptyFirst() && copy.position() == null) {
            captureWriter.add(Documents.removal(request.table(), "", at), false, request.done());
        }
        Set<String> heldBack = repeatedIds.possible()
                ? heldBack(
                        request,
                        chunk.documents().stream().map(DocumentReader::key).toList())
                : Set.of();
        chunk.documents().forEach(document -> stage(request, document, at, heldBack));
        if (chunk.next() == null && condition.isEmpty()) {
            followed.sendIndexes(request.table(), request.done(), at);
        }
        advance(copy, chunk.next(), chunk.documents().size());
    }

    private void stageKeys(Copies.Copy copy, List<String> keys, Change.Commit at) {
        Copies.Request request = copy.request();
        Set<String> gone = new LinkedHashSet<>(keys);
        Set<String> heldBack = heldBack(request, keys);
        reader.byKeys(request.table(), keys, document -> {
            stage(request, document, at, heldBack);
            gone.remove(DocumentReader.key(document));
            return true;
        });
        gone.forEach(key ->
                captureWriter.add(Documents.removal(request.table(), key, at), request.replay(), request.done()));
        advance(copy, null, keys.size());
    }

    private Set<String> heldBack(Copies.Request request, List<String> keys) {
        Set<String> repeated = repeatedIds.among(request.table(), keys);
        repeatedIds.record(request.table(), keys, repeated);
        return repeated;
    }

    private void stage(Copies.Request request, RawBsonDocument document, Change.Commit at, Set<String> heldBack) {
        Change read = Documents.whole(Change.Op.READ, request.table(), document, at);
        if (!heldBack.contains(read.key())) {
            captureWriter.add(read, request.replay(), request.done());
        }
        captureWriter.keepAlive();
    }

    private void advance(Copies.Copy copy, @Nullable String next, int staged) {
        captureWriter.inTransaction(
                handle -> copies.advance(handle, copy.id(), next, copy.copied() + staged, next == null));
    }
}
