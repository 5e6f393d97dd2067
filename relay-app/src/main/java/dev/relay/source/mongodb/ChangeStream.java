package dev.relay.source.mongodb;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.mongodb.MongoException;
import com.mongodb.ServerCursor;
import com.mongodb.client.ChangeStreamIterable;
import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.MongoClient;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** The events of a scope from a position on, a batch at a time. One thread. */
final class ChangeStream implements AutoCloseable {
    static final int HISTORY_LOST = 286;
    static final String WENT_BACK =
            "MongoDB's oplog lacks the last change that was captured, as after a restore from a backup";

    static final String TOO_LARGE =
            "a document has an _id of megabytes, which makes its change too large for MongoDB to send";

    private static final int AWAIT_MILLIS = 250;
    private static final String INVALIDATE = "invalidate";
    private static final List<String> OF_ONE_COLLECTION = List.of(
            "insert", "update", "replace", "delete", "create", "drop", "createIndexes", "dropIndexes", "modify");

    private final MongoClient client;
    private final Scope scope;
    private final String filter;
    private final int batchSize;

    /** A stream that starts at a time repeats that time's events, which this position covers. */
    private final StreamPosition skipped;

    private StreamPosition position;
    private MongoChangeStreamCursor<RawBsonDocument> cursor;
    private @Nullable ServerCursor known;

    ChangeStream(MongoClient client, Scope scope, StreamPosition from, int batchSize) {
        this.client = client;
        this.scope = scope;
        this.filter = scope.fingerprint();
        this.batchSize = batchSize;
        this.position = from.filter().equals(filter) ? from : StreamPosition.at(from.through());
        this.skipped = position.token() == null ? position : StreamPosition.at(0);
        this.cursor = open(position);
    }

    private MongoChangeStreamCursor<RawBsonDocument> open(StreamPosition from) {
        List<Bson> stages = List.of(
                Aggregates.match(Filters.or(
                        Filters.in("operationType", "rename", INVALIDATE),
                        Filters.and(Filters.in("operationType", OF_ONE_COLLECTION), scope.filter()))),
                StreamEvent.PROJECTION);
        ChangeStreamIterable<?> events = scope.database()
                .map(database -> client.getDatabase(database).watch(stages))
                .orElseGet(() -> client.watch(stages))
                .showExpandedEvents(true)
                .batchSize(batchSize)
                .maxAwaitTime(AWAIT_MILLIS, MILLISECONDS);
        BsonDocument token = from.token();
        return (MongoChangeStreamCursor<RawBsonDocument>)
                (token == null ? events.startAtOperationTime(from.timestamp()) : events.startAfter(token))
                        .withDocumentClass(RawBsonDocument.class)
                        .cursor();
    }

    /** Waits a moment if there is none. */
    List<StreamEvent> next() {
        List<StreamEvent> events = new ArrayList<>();
        RawBsonDocument event = cursor.tryNext();
        boolean drained = event == null;
        boolean invalidated = false;
        for (; event != null; event = cursor.available() > 0 ? cursor.next() : null) {
            invalidated = StreamEvent.typeOf(event).equals(INVALIDATE);
            if (!invalidated) {
                events.add(StreamEvent.of(event));
            }
        }
        events.removeIf(read -> skipped.covers(read.commit().lsn()));
        BsonDocument token = cursor.getResumeToken();
        if (token != null) {
            position = position.advance(token, drained, filter, events);
        }
        if (invalidated) {
            // Dropping a database ends its stream, once each collection's drop has been told.
            cursor.close();
            cursor = open(position);
        }
        return events;
    }

    /** Whether the server's cursor is new since the last call. The driver opens another by itself after a short outage. */
    boolean hasReopened() {
        ServerCursor before = known;
        known = cursor.getServerCursor();
        return !Objects.equals(before, known);
    }

    /** After all that {@link #next} has returned. */
    StreamPosition position() {
        return position;
    }

    /** Why the stream can never go on from its position, if that is what the error means. */
    static Optional<String> gap(MongoException error) {
        return Optional.ofNullable(
                switch (error.getCode()) {
                    case HISTORY_LOST -> "MongoDB's oplog no longer reaches back to where capture stopped";
                    case 260, 280 -> WENT_BACK;
                    case 10334 -> TOO_LARGE;
                    default -> null;
                });
    }

    @Override
    public void close() {
        cursor.close();
    }
}
