package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.eq;
import static java.util.concurrent.TimeUnit.DAYS;

import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import dev.relay.event.Origin;
import java.util.List;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Makes a whole document of a row whose key has changed, and whose large values PostgreSQL did not resend.
 *
 * <p>A move is delivered alone, so a repeat finds the document under one of its two ids. But beside a sink that keeps
 * transactions whole it comes amid other changes, and by a repeat either id may be another row's. Then the values that
 * it took are remembered.
 */
record Moves(Session session, Origin origin, String sink, boolean remembers) {
    private static final int REMEMBERED_DAYS = 7;

    /** Must be called outside a transaction. */
    void prepare() {
        if (remembers) {
            session.records()
                    .createIndex(
                            Indexes.ascending("moved_at"),
                            new IndexOptions().expireAfter((long) REMEMBERED_DAYS, DAYS));
        }
    }

    /** Null if the collection has the row under neither id. */
    @Nullable
    Write resolve(Step step) {
        Write move = step.write();
        String id = "move " + origin.capture() + " " + sink + " "
                + step.commit().lsn() + " " + step.event().seq();
        BsonDocument remembered =
                remembers ? session.records().find(session.handle(), eq(id)).first() : null;
        BsonDocument former = remembered != null ? remembered.getDocument("values") : find(move, move.formerId());
        if (former == null) {
            former = find(move, move.id());
        }
        if (former == null) {
            return null;
        }
        if (remembers && remembered == null) {
            former.keySet().removeAll(move.document().keySet());
            session.records()
                    .insertOne(
                            session.handle(),
                            Session.record(id, origin)
                                    .append("moved_at", new BsonDateTime(System.currentTimeMillis()))
                                    .append("values", former));
        }
        // A unique index would not have both. Without a transaction, that must wait for the DELETE that follows.
        if (session.isTransactional()) {
            session.delete(move.collection(), List.of(move.formerId()));
        }
        BsonDocument whole = move.filter();
        whole.putAll(former);
        return Write.of(Write.Kind.REPLACE, move.collection(), move.id(), RowDocuments.merged(whole, move.document()));
    }

    private @Nullable BsonDocument find(Write move, BsonValue id) {
        return session.collection(move.collection())
                .find(session.handle(), eq(id))
                .first();
    }
}
