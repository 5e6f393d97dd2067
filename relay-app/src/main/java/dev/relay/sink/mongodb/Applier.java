package dev.relay.sink.mongodb;

import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import dev.relay.encoding.bson.EventOrder;
import dev.relay.encoding.bson.Ids;
import dev.relay.encoding.bson.RowDocuments;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.encoding.bson.Write;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Applies writes in one transaction. Throws the driver's exceptions. */
record Applier(MongoSinkConfig config, EventStream stream, MongoSession session) {
    private static final String NOTHING_TO_MOVE =
            "the row's key changed, and the collection has no document to take its"
                    + " large values from. Run relay verify --repair, or backfill it";

    /** An event and its write. */
    record Step(ChangeEvent event, Write write) {}

    /** Returns null once a majority holds them all. */
    @Nullable
    Refusal apply(List<Step> batch) {
        Applied position = config.transactions() ? Applied.read(session, stream.origin(), config.name()) : null;
        List<Step> steps = position == null
                ? batch
                : batch.stream()
                        .dropWhile(step -> position.covers(step.event()))
                        .toList();
        if (steps.isEmpty()) {
            return null;
        }
        Step first = steps.get(0);
        // No transaction could delete a large collection, so only a truncate that must be kept whole is left to one.
        if (first.write().kind() == Write.Kind.TRUNCATE
                && (!config.transactions() || first.event().commit().xid() == 0)) {
            session.empty(first.write().collection(), first.write().document());
        }
        Applied next = position == null
                ? null
                : position.after(steps.stream().map(Step::event).toList());
        Refusal refusal = attempt(steps, next, Bulk.Manner.INSERTING);
        if (isDuplicate(refusal) && steps.stream().anyMatch(this::isProbablyNew)) {
            refusal = attempt(steps, next, Bulk.Manner.UPSERTING);
        }
        // Otherwise delivery makes the pieces smaller until they are in order.
        return isDuplicate(refusal) && config.transactions() ? attempt(steps, next, Bulk.Manner.ONE_BY_ONE) : refusal;
    }

    private static boolean isDuplicate(@Nullable Refusal refusal) {
        return refusal != null && refusal.cause() == Refusal.Cause.DUPLICATE;
    }

    private boolean isProbablyNew(Step step) {
        ChangeEvent.Op op = step.event().op();
        return (op == ChangeEvent.Op.CREATE || op == ChangeEvent.Op.READ) && !ranksReplays();
    }

    private boolean ranksReplays() {
        return config.latest() && !stream.isMirror();
    }

    private @Nullable Refusal attempt(List<Step> steps, @Nullable Applied next, Bulk.Manner manner) {
        long start = System.nanoTime();
        try {
            session.atomically(() -> {
                send(ranksReplays() ? withoutLateReplays(steps) : steps, new Bulk(session, manner));
                if (next != null) {
                    next.store(session, stream.origin(), config.name());
                }
            });
            return null;
        } catch (RuntimeException error) {
            return Refusal.of(error, Duration.ofNanos(System.nanoTime() - start))
                    .orElseThrow(() -> error);
        }
    }

    private void send(List<Step> steps, Bulk bulk) {
        for (Step step : steps) {
            if (step.write().kind() != Write.Kind.MOVE) {
                bulk.add(step.write(), isProbablyNew(step));
                continue;
            }
            bulk.send();
            Write whole = completed(step.write());
            if (whole != null) {
                bulk.add(whole, false);
            } else if (!config.transactions()) {
                // With transactions nothing is ever left out, so the row is one that a snapshot has yet to bring.
                throw new Unwritable(NOTHING_TO_MOVE);
            }
        }
        bulk.send();
    }

    /**
     * Makes a whole document of a row whose key has changed, and whose TOAST values PostgreSQL did not resend. A move
     * is acknowledged before any later change is sent, so a repeat finds the document under one of its two ids. Null
     * if the collection has it under neither.
     */
    private @Nullable Write completed(Write move) {
        BsonDocument former = find(move, move.formerId());
        if (former == null) {
            former = find(move, move.id());
        }
        if (former == null) {
            return null;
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
                .find(session.handle(), Filters.eq(id))
                .first();
    }

    /** Keeps a replay from replacing a document that was made from a higher id. No other worker has these keys. */
    private List<Step> withoutLateReplays(List<Step> steps) {
        List<BsonValue> replayed = steps.stream()
                .filter(step -> step.event().replay())
                .map(step -> step.write().id())
                .toList();
        if (replayed.isEmpty()) {
            return steps;
        }
        Map<Object, BsonDocument> held = new HashMap<>();
        session.find(
                steps.get(0).write().collection(),
                replayed,
                Projections.include(EventOrder.FIELD),
                document -> held.put(Ids.comparable(document.get(Write.ID, BsonNull.VALUE)), document));
        List<Step> admitted = new ArrayList<>();
        for (Step step : steps) {
            Write write = step.write();
            Object key = Ids.comparable(write.id());
            BsonDocument present = held.get(key);
            if (!step.event().replay()
                    || present == null
                    || EventOrder.mayReplace(step.event().schema(), write.document(), present)) {
                admitted.add(step);
                held.compute(key, (same, old) -> write.kind() == Write.Kind.DELETE ? null : write.document());
            }
        }
        return admitted;
    }
}
