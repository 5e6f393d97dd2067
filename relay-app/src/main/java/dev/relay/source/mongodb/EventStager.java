package dev.relay.source.mongodb;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.postgres.TableName;
import dev.relay.staging.CaptureWriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.RawBsonDocument;

/** Turns the stream's events into changes. The caller commits. */
record EventStager(
        Scope scope,
        CaptureWriter captureWriter,
        TrackedCollections tracked,
        CatalogWatch watch,
        DocumentReader reader,
        RepeatedIds repeatedIds) {
    void stage(List<StreamEvent> batch) {
        Map<TableName, Set<String>> keys = Lookups.keys(batch.stream().filter(this::needsLookup));
        Lookups lookups = new Lookups(
                reader.notBefore(batch.get(batch.size() - 1).commit().lsn()), keys);
        Map<TableName, Set<String>> repeated = new HashMap<>();
        keys.forEach((name, asked) -> repeated.put(name, repeatedIds.among(name, asked)));
        for (StreamEvent event : batch) {
            Set<String> heldBack = repeated.getOrDefault(event.collection(), Set.of());
            switch (event.type()) {
                case "insert" -> write(ChangeEvent.Op.CREATE, event, lookups, heldBack);
                case "update", "replace" -> write(ChangeEvent.Op.UPDATE, event, lookups, heldBack);
                case "delete" -> write(ChangeEvent.Op.DELETE, event, lookups, heldBack);
                case "create" -> created(event);
                case "drop" -> dropped(event.collection(), event);
                case "rename" -> {
                    // The documents come under the new name with no events, and lookups under the old have missed.
                    dropped(event.collection(), event);
                    appeared(requireNonNull(event.renamedTo()), event);
                }
                default -> tracked.sendIndexes(event.collection(), List.of(), event.commit());
            }
            captureWriter.keepAlive();
        }
        keys.forEach((name, asked) -> repeatedIds.record(name, asked, repeated.getOrDefault(name, Set.of())));
    }

    /** On a sharded cluster any event may be about one of two documents with the same id, and the other may remain. */
    private boolean needsLookup(StreamEvent event) {
        return event.needsLookup() || (repeatedIds.possible() && event.key() != null);
    }

    private void write(ChangeEvent.Op op, StreamEvent event, Lookups lookups, Set<String> heldBack) {
        TableName name = event.collection();
        if (!tracked.get(name).isMirrored()) {
            appeared(name, event);
        }
        if (heldBack.contains(Lookups.key(event))) {
            return;
        }
        RawBsonDocument document =
                needsLookup(event) ? lookups.document(event).orElse(event.document()) : event.document();
        if (document != null) {
            captureWriter.add(Documents.whole(
                    op == ChangeEvent.Op.DELETE ? ChangeEvent.Op.UPDATE : op, name, document, event.commit()));
        } else if (op == ChangeEvent.Op.DELETE) {
            captureWriter.add(Documents.removal(name, Lookups.key(event), event.commit()));
        }
    }

    private void created(StreamEvent event) {
        TableName name = event.collection();
        if (event.uuid().isEmpty()) {
            watch.lookSoon();
        } else if (event.capped()) {
            // cloneCollectionAsCapped fills it without events.
            appeared(name, event);
        } else if (!event.uuid().equals(tracked.get(name).state())) {
            watch.overtake(name);
            tracked.follow(name, event.uuid(), event.commit());
            tracked.sendIndexes(name, List.of(), event.commit());
        }
    }

    private void appeared(TableName name, StreamEvent event) {
        if (scope.takes(name)) {
            watch.overtake(name);
            tracked.snapshot(name, event.uuid(), event.commit());
        }
    }

    private void dropped(TableName name, StreamEvent event) {
        if (scope.takes(name)) {
            watch.overtake(name);
            tracked.drop(name, null, event.commit());
        }
    }
}
