package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.eq;

import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.event.Layout;
import dev.relay.event.LogShape;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.Sink;
import dev.relay.sink.StoreWatch;
import dev.relay.sink.WatchedSink;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonString;

/** A MongoDB sink of one pipeline. */
final class MongoDestination implements Destination {
    private final MongoSinkConfig config;
    private final EventShape shape;
    private final Database staging;
    private final Writes writes;

    MongoDestination(MongoSinkConfig config, EventShape shape, Database staging) {
        this.staging = staging;
        this.config = config;
        this.shape = shape;
        this.writes = shape instanceof LogShape log
                ? new LogWrites(log, config)
                : new ChangeWrites((ChangeShape) shape, config.collections(), config.textTimestamps());
    }

    /** Throws a {@link Failure} unless the server can be written to. Deleting what is not there tries that. */
    static void check(MongoSinkConfig config) {
        connected(config, session -> session.records().deleteOne(eq("check")));
    }

    /** Frees the collections of a pipeline that has been torn down. */
    static void release(MongoSinkConfig config, Origin origin) {
        connected(config, session -> new Owners(session, origin, null, table -> {}).release());
    }

    private static void connected(MongoSinkConfig config, Consumer<Session> work) {
        try (Session session = new Session(config)) {
            session.server().run(() -> work.accept(session));
        }
    }

    private Owners owners(Session session) {
        return new Owners(
                session,
                shape.origin(),
                writes instanceof ChangeWrites mirror ? mirror.stamp() : null,
                StoreWatch.repairs(staging, shape.origin().pipeline(), config.name()));
    }

    private Optional<String> lacksTransactions(Session session) {
        return config.fencing() && session.server().isStandalone()
                ? Optional.of(
                        session.server() + " is a standalone server, which has no transactions. Make it a replica"
                                + " set (one node will do: start it with --replSet rs0, and run rs.initiate()), or "
                                + (config.transactions() ? "remove transactions: true and " : "")
                                + "set fencing: false, under which a frozen worker that wakes may write an old event over a newer one.")
                : Optional.empty();
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        Session session = new Session(config);
        try {
            MongoStore store = new MongoStore(session, config, shape.origin());
            Supplier<WatchedSink.Growing> opener = () -> enlist(session, worker, store.canary());
            return shape instanceof ChangeShape
                    ? new WatchedSink(staging, shape.origin(), config.name(), store, opener)
                    : opener.get();
        } catch (RuntimeException failed) {
            session.close();
            throw failed;
        }
    }

    private MongoSink enlist(Session session, long worker, Canary canary) {
        session.server().run(() -> {
            lacksTransactions(session).ifPresent(problem -> {
                throw Failure.needsPerson(problem);
            });
            if (!config.transactions() && shape instanceof ChangeShape) {
                Applied.forget(session, shape.origin(), config.name());
            }
            if (config.fencing()) {
                session.enlist(worker, config.name(), shape.origin());
            }
        });
        return new MongoSink(config, shape, writes, owners(session), canary);
    }

    @Override
    public void check(List<Layout> tables, Findings findings) {
        Map<String, TableName> collections = collections(tables, findings);
        try {
            connected(config, session -> {
                lacksTransactions(session).ifPresent(findings::problem);
                collections.forEach((collection, table) -> owners(session).check(collection, table, findings));
            });
        } catch (Failure cannotBeUsed) {
            // Capture must not wait for a sink. The check of the connection reports this.
        }
    }

    @Override
    public void claim(List<Layout> tables) {
        Map<String, TableName> collections = collections(tables, new Findings());
        connected(config, session -> collections.forEach(owners(session)::claim));
    }

    /** Those that can exist, each with its table. */
    private Map<String, TableName> collections(List<Layout> tables, Findings findings) {
        Map<String, TableName> collections = new LinkedHashMap<>();
        if (writes instanceof LogWrites log) {
            log.flaw()
                    .ifPresentOrElse(
                            flaw -> findings.problem("sink " + config.name() + " cannot call a collection \""
                                    + log.collection() + "\": " + flaw + ". Name one in its collection."),
                            () -> collections.put(log.collection(), ((LogShape) shape).table()));
            return collections;
        }
        for (Layout layout : tables) {
            ChangeWrites.Table table = ((ChangeWrites) writes).table(layout);
            TableName other =
                    table.flaw().isEmpty() ? collections.putIfAbsent(table.collection(), layout.table()) : null;
            table.flaw()
                    .ifPresent(flaw -> findings.warning(
                            "sink " + config.name() + " takes no row of " + layout.table() + ": " + flaw + "."));
            if (other != null) {
                findings.problem(Owners.shared("the collection " + table.collection(), other, layout.table()));
            }
        }
        return collections;
    }

    @Override
    public String preview(Event event) {
        BsonDocument line = new BsonDocument("sink", new BsonString(config.name()));
        try {
            Write write = writes.of(event);
            line.append("collection", new BsonString(write.collection()))
                    .append("write", new BsonString(write.kind().name().toLowerCase(Locale.ROOT)))
                    .append("document", write.kind() == Write.Kind.DELETE ? write.filter() : write.document());
        } catch (Unwritable unwritable) {
            line.append("key", new BsonString(shape.keyText(event)))
                    .append("dead_letter", new BsonString(unwritable.reason()));
        }
        return line.toJson();
    }

    @Override
    public Optional<Replica> replica(List<Layout> tables, List<String> enrichments) {
        return writes instanceof ChangeWrites mirror
                ? Optional.of(new MongoReplica(new Session(config), mirror, tables, enrichments))
                : Optional.empty();
    }
}
