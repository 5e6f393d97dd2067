package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.gt;
import static com.mongodb.client.model.Filters.lt;

import com.mongodb.MongoException;
import dev.relay.encoding.bson.Write;
import dev.relay.event.Origin;
import dev.relay.failure.Interval;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.conversions.Bson;

/**
 * Notices {@code mongorestore} without {@code --drop}, which brings deleted documents back and changes no other. After
 * batches that delete, one of Relay's records is deleted and made again under a new id, so such a restore leaves two.
 * Throws the driver's exceptions.
 */
final class Canary {
    private static final String NUMBER = "number";

    private final MongoSession session;
    private final Origin origin;
    private final String prefix;
    private final Bson all;
    private final Interval renewal = new Interval(Duration.ofSeconds(1));
    private boolean deleted;
    private boolean returned;

    Canary(MongoSession session, Origin origin, String sink) {
        this.session = session;
        this.origin = origin;
        this.prefix = "canary " + origin.capture() + " " + sink + " ";
        this.all = and(gt(Write.ID, prefix), lt(Write.ID, prefix + ":"));
    }

    /** One read can meet a record and then its successor, so two count only if they are both still there. */
    boolean hasReturned() {
        List<BsonDocument> found = read();
        returned = found.size() > 1 && read().containsAll(found);
        return returned;
    }

    private List<BsonDocument> read() {
        return session.records().find(all).into(new ArrayList<>());
    }

    void noteDelete() {
        deleted = true;
    }

    /** Returns false if an old one is known to be back. {@code afresh} is for a sink that has just been repaired. */
    boolean renew(boolean afresh) {
        if (session.isTransactional() && (afresh || (deleted && renewal.due()))) {
            deleted = false;
            try {
                session.atomically(() -> replace(afresh));
            } catch (MongoException failed) {
                // A collision means that another worker is renewing it.
                if (afresh || !MongoSession.isCollision(failed)) {
                    throw failed;
                }
            }
        }
        return afresh || !returned;
    }

    private void replace(boolean afresh) {
        List<BsonDocument> found = session.records().find(session.handle(), all).into(new ArrayList<>());
        returned = found.size() > 1 && !afresh;
        if (!returned) {
            long last = 0;
            for (BsonDocument record : found) {
                session.records().deleteOne(session.handle(), eq(record.get(Write.ID)));
                last = Math.max(last, record.getNumber(NUMBER).longValue());
            }
            session.records()
                    .insertOne(
                            session.handle(),
                            MongoSession.record(prefix + (last + 1), origin).append(NUMBER, new BsonInt64(last + 1)));
        }
    }
}
