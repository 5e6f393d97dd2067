package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.eq;

import com.mongodb.client.model.ReplaceOptions;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonInt64;

/**
 * The changes that a sink with {@code transactions: true} has applied. A batch that comes again after a crash is passed
 * over, or readers would see an older state for a moment.
 *
 * <p>A restored staging database gives out the same {@code relay_seq} again, so the commit must be no later either.
 */
record Applied(long first, long last, long lsn, long millis) {
    private static final Applied NONE = new Applied(0, -1, 0, 0);

    private static String id(Origin origin, String sink) {
        return "position " + origin.capture() + " " + origin.generation() + " " + sink;
    }

    static Applied read(MongoSession session, Origin origin, String sink) {
        BsonDocument stored = session.records().find(eq(id(origin, sink))).first();
        return stored == null
                ? NONE
                : new Applied(
                        stored.getNumber("first").longValue(),
                        stored.getNumber("last").longValue(),
                        stored.getNumber("lsn").longValue(),
                        stored.getNumber("millis").longValue());
    }

    /** Without transactions there can be dead letters, whose retry must never pass for a repeat. */
    static void forget(MongoSession session, Origin origin, String sink) {
        session.records().deleteOne(eq(id(origin, sink)));
    }

    boolean covers(ChangeEvent event) {
        return event.seq() >= first
                && event.seq() <= last
                && event.commit().lsn() <= lsn
                && event.commit().millis() <= millis;
    }

    Applied after(List<ChangeEvent> events) {
        Applied position = this;
        for (ChangeEvent event : events) {
            long seq = event.seq();
            long lsn = event.commit().lsn();
            long millis = event.commit().millis();
            position = position.last >= 0 && seq > position.last
                    ? new Applied(position.first, seq, Math.max(position.lsn, lsn), Math.max(position.millis, millis))
                    : new Applied(seq, seq, lsn, millis);
        }
        return position;
    }

    void store(MongoSession session, Origin origin, String sink) {
        BsonDocument record = MongoSession.record(id(origin, sink), origin);
        Map.of("first", first, "last", last, "lsn", lsn, "millis", millis)
                .forEach((name, value) -> record.append(name, new BsonInt64(value)));
        session.records().replaceOne(session.handle(), eq(id(origin, sink)), record, new ReplaceOptions().upsert(true));
    }
}
