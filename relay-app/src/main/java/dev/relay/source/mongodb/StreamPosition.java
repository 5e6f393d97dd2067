package dev.relay.source.mongodb;

import dev.relay.event.ChangeEvent;
import java.time.Duration;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.BsonTimestamp;
import org.jspecify.annotations.Nullable;

/**
 * How far the change stream has been read.
 *
 * @param through no change up to this cluster time is left. Cluster times are BSON timestamps, held as their bits.
 * @param token resumes exactly, also inside a transaction; null until the stream has been opened
 * @param filter the fingerprint of the filter that the token came through. Under another, its event may not be found.
 * @param lastEvent the cluster time of the last event that came through that filter, or 0
 */
record StreamPosition(long through, @Nullable BsonDocument token, String filter, long lastEvent) {
    static StreamPosition at(long time) {
        return new StreamPosition(time, null, "", 0);
    }

    static StreamPosition parse(String text) {
        BsonDocument stored = BsonDocument.parse(text);
        return new StreamPosition(
                stored.getNumber("through").longValue(),
                stored.getDocument("token", null),
                stored.getString("filter").getValue(),
                stored.getNumber("lastEvent", new BsonInt64(0)).longValue());
    }

    String text() {
        BsonDocument stored = new BsonDocument("through", new BsonInt64(through))
                .append("filter", new BsonString(filter))
                .append("lastEvent", new BsonInt64(lastEvent));
        return (token == null ? stored : stored.append("token", token)).toJson();
    }

    /** A transaction's events share one time, so that time is complete only once the stream has no more to give. */
    StreamPosition advance(BsonDocument reached, boolean drained, String under, List<StreamEvent> events) {
        // A token is hex: a byte for the type, then the time.
        long time = Long.parseUnsignedLong(reached.getString("_data").getValue().substring(2, 18), 16);
        long complete = drained ? time : time - 1;
        long last = events.isEmpty()
                ? lastEvent
                : events.get(events.size() - 1).commit().lsn();
        return new StreamPosition(covers(complete) ? through : complete, reached, under, last);
    }

    boolean covers(long time) {
        return Long.compareUnsigned(through, time) >= 0;
    }

    Duration behind(long time) {
        return Duration.ofSeconds(Math.max(0, (time >>> Integer.SIZE) - (through >>> Integer.SIZE)));
    }

    /** For changes that no event has made, such as a snapshot's documents. */
    ChangeEvent.Commit moment() {
        return new ChangeEvent.Commit(0, through, System.currentTimeMillis());
    }

    BsonTimestamp timestamp() {
        return new BsonTimestamp(through);
    }
}
