package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.in;

import com.mongodb.client.model.Indexes;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.encoding.bson.Write;
import dev.relay.encoding.bson.WriteEncoder;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.DuplicateRetries;
import dev.relay.sink.Rejections;
import dev.relay.sink.WatchedSink;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Encodes events, makes their collections ready, and has the {@link Applier} write them. */
final class MongoSink implements WatchedSink.Growing {
    private final MongoSinkConfig config;
    private final EventStream stream;
    private final WriteEncoder writes;
    private final MongoSession session;
    private final Owners owners;
    private final Canary canary;
    private final Set<Map.Entry<String, TableName>> claimed = new HashSet<>();
    private final DuplicateRetries duplicates = new DuplicateRetries();
    private boolean indexed;
    private boolean failed;

    MongoSink(MongoSinkConfig config, EventStream stream, WriteEncoder writes, Owners owners, Canary canary) {
        this.canary = canary;
        this.config = config;
        this.stream = stream;
        this.writes = writes;
        this.session = owners.session();
        this.owners = owners;
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        failed = true;
        Optional<Refusal> refusal = session.server()
                .call(() -> Optional.ofNullable(new Applier(config, stream, session).apply(steps(events, rejections))));
        // Under transactions: true, the rejection of a transaction that is too large halts the sink.
        if (refusal.isPresent()
                && refusal.get().cause() == Refusal.Cause.TOO_LARGE
                && events.size() == 1
                && !config.transactions()) {
            throw Failure.unavailable(session.server() + " is too busy for one write: "
                    + refusal.get().reason() + ".");
        }
        failed = false;
        return refusal.map(found ->
                (found.cause() == Refusal.Cause.TOO_LARGE ? "it is too large to keep whole: " : "") + found.reason());
    }

    private List<Applier.Step> steps(List<ChangeEvent> events, Rejections rejections) {
        List<Applier.Step> steps = new ArrayList<>(events.size());
        for (ChangeEvent event : events) {
            try {
                if (!rejections.stops(event)) {
                    Write write = writes.of(event);
                    prepare(write, event.table());
                    steps.add(new Applier.Step(event, write));
                }
            } catch (Unwritable unwritable) {
                rejections.add(event, unwritable.reason());
            }
        }
        return steps;
    }

    private void prepare(Write write, TableName table) {
        if (stream.isMirror() && write.kind() != Write.Kind.REPLACE && write.kind() != Write.Kind.PATCH) {
            canary.noteDelete();
        }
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

    @Override
    public void review() {
        duplicates.nextRound();
        session.server().run(() -> canary.renew(false));
    }

    @Override
    public boolean isMended(String reason) {
        return stream.isMirror() && reason.startsWith(Refusal.DUPLICATE_KEY) && duplicates.isDue();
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
