package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.in;

import com.mongodb.client.model.Indexes;
import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.event.LogShape;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.Rejections;
import dev.relay.sink.WatchedSink;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns a batch into steps, makes their collections ready, and finds out which of them MongoDB refuses. */
final class MongoSink implements WatchedSink.Growing {
    private final MongoSinkConfig config;
    private final EventShape shape;
    private final Writes writes;
    private final Session session;
    private final Owners owners;
    private final Canary canary;
    private final Set<Map.Entry<String, TableName>> claimed = new HashSet<>();
    private final DuplicateRetries duplicates = new DuplicateRetries();
    private boolean indexed;
    private boolean failed;

    MongoSink(MongoSinkConfig config, EventShape shape, Writes writes, Owners owners, Canary canary) {
        this.canary = canary;
        this.config = config;
        this.shape = shape;
        this.writes = writes;
        this.session = owners.session();
        this.owners = owners;
    }

    @Override
    public Map<Event, String> write(List<Event> events) {
        Rejections rejections = new Rejections(shape);
        failed = true;
        session.server().run(() -> write(new Applier(config, shape, session, steps(events, rejections)), rejections));
        failed = false;
        return rejections.reasons();
    }

    private List<Step> steps(List<Event> events, Rejections rejections) {
        List<Step> steps = new ArrayList<>(events.size());
        for (Event event : events) {
            try {
                if (!rejections.stops(event)) {
                    steps.add(step(event, writes.of(event)));
                }
            } catch (Unwritable unwritable) {
                reject(event, new Refusal(Refusal.Cause.DOCUMENT, unwritable.reason()), rejections);
            }
        }
        return steps;
    }

    private Step step(Event event, Write write) {
        if (shape instanceof ChangeShape changes) {
            prepare(write, changes.table(event));
            if (write.kind() != Write.Kind.REPLACE && write.kind() != Write.Kind.PATCH) {
                canary.noteDelete();
            }
            boolean creates = changes.op(event) == Change.Op.CREATE || changes.op(event) == Change.Op.READ;
            return new Step(event, write, creates, changes.commit(event));
        }
        prepare(write, ((LogShape) shape).table());
        return new Step(event, write, !config.latest(), Change.Commit.NONE);
    }

    private void prepare(Write write, TableName table) {
        if (claimed.add(Map.entry(write.collection(), table))) {
            owners.claim(write.collection(), table);
            owners.create(write.collection());
        }
        if (write.kind() == Write.Kind.ERASE && !indexed) {
            List<String> key = List.copyOf(write.document().keySet());
            if (!session.hasIndexOn(write.collection(), key.get(0))) {
                session.collection(write.collection()).createIndex(Indexes.ascending(key));
            }
            indexed = true;
        }
    }

    /**
     * A refusal undoes the whole transaction, so an event counts as rejected only when it is refused alone. After a
     * refusal the rest of the batch goes in smaller pieces, which grow again as they succeed.
     */
    private void write(Applier applier, Rejections rejections) {
        List<Step> steps = applier.steps();
        int size = steps.size();
        int from = 0;
        while (from < steps.size()) {
            int to = applier.endOfPiece(from, size);
            Refusal refusal = applier.apply(steps.subList(from, to).stream()
                    .filter(step -> !rejections.stops(step.event()))
                    .toList());
            if (refusal == null) {
                size = Math.min(steps.size(), 2 * size);
                from = to;
            } else if (to == applier.endOfPiece(from, 1)) {
                reject(steps.get(from).event(), refusal, rejections);
                from = to;
            } else {
                size = Math.max(1, Math.min(size, to - from) / 4);
            }
        }
    }

    private void reject(Event event, Refusal refusal, Rejections rejections) {
        boolean tooLarge = refusal.cause() == Refusal.Cause.TOO_LARGE;
        if (config.transactions() && shape instanceof ChangeShape changes) {
            long xid = changes.commit(event).xid();
            String what = xid == 0 ? "a copied row of " + changes.table(event) : "the source transaction " + xid;
            throw Failure.needsPerson(session.server()
                    + (tooLarge ? " finds " + what + " too large to keep whole: " : " refuses " + what + ": ")
                    + refusal.reason() + ". Nothing later is delivered until MongoDB takes it. To go on without keeping"
                    + " it whole, set transactions: false and run relay setup.");
        }
        if (tooLarge) {
            throw Failure.unavailable(session.server() + " is too busy for one write: " + refusal.reason() + ".");
        }
        rejections.add(event, refusal.reason());
    }

    @Override
    public void review() {
        duplicates.nextRound();
        session.server().run(() -> canary.renew(false));
    }

    @Override
    public boolean isMended(String reason) {
        return shape instanceof ChangeShape && reason.startsWith(Refusal.DUPLICATE_KEY) && duplicates.isDue();
    }

    @Override
    public int growth() {
        return claimed.size();
    }

    @Override
    public void fence(List<Long> workers) {
        if (config.fencing()) {
            session.server().run(() -> session.fence(in("worker", workers)));
        }
    }

    /** After a failure the record is left for the successor, which needs it to end the session. */
    @Override
    public void close() {
        if (!failed) {
            session.resign();
        }
        session.close();
    }
}
