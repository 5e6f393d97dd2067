package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.eq;

import dev.relay.encoding.bson.MirrorWriteEncoder;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.encoding.bson.Write;
import dev.relay.encoding.bson.WriteEncoder;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.RestoreWatch;
import dev.relay.sink.Sink;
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
    private final EventStream stream;
    private final Database staging;
    private final WriteEncoder writes;

    MongoDestination(MongoSinkConfig config, EventStream stream, Database staging) {
        this.staging = staging;
        this.config = config;
        this.stream = stream;
        this.writes = WriteEncoder.of(stream, config.collections(), config.textTimestamps(), config.latest());
    }

    /** Throws a {@link Failure} unless the server can be written to. Deleting what is not there tries that. */
    static void check(MongoSinkConfig config) {
        connected(config, session -> session.records().deleteOne(eq("check")));
    }

    /** Frees the collections of a pipeline that has been torn down. */
    static void release(MongoSinkConfig config, Origin origin) {
        connected(config, session -> new Owners(session, origin, null, table -> {}).release());
    }

    private static void connected(MongoSinkConfig config, Consumer<MongoSession> work) {
        try (MongoSession session = new MongoSession(config)) {
            session.server().run(() -> work.accept(session));
        }
    }

    private Owners owners(MongoSession session) {
        return new Owners(
                session,
                stream.origin(),
                writes.stamp(),
                RestoreWatch.repairs(staging, stream.origin().pipeline(), config.name()));
    }

    private Optional<String> lacksTransactions(MongoSession session) {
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
        MongoSession session = new MongoSession(config);
        try {
            MongoInstance store = new MongoInstance(session, config, stream.origin());
            Supplier<WatchedSink.Growing> opener = () -> enlist(session, worker, store.canary());
            return stream.isMirror()
                    ? new WatchedSink(staging, stream.origin(), config.name(), store, opener)
                    : opener.get();
        } catch (RuntimeException failed) {
            session.close();
            throw failed;
        }
    }

    private MongoSink enlist(MongoSession session, long worker, Canary canary) {
        session.server().run(() -> {
            lacksTransactions(session).ifPresent(Failure::raise);
            if (!config.transactions() && stream.isMirror()) {
                Applied.forget(session, stream.origin(), config.name());
            }
            if (config.fencing()) {
                session.enlist(worker, config.name(), stream.origin());
            }
        });
        return new MongoSink(config, stream, writes, owners(session), canary);
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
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
    public void claim(List<TableSchema> tables) {
        Map<String, TableName> collections = collections(tables, new Findings());
        connected(config, session -> collections.forEach(owners(session)::claim));
    }

    /** Those that can exist, each with its table. */
    private Map<String, TableName> collections(List<TableSchema> tables, Findings findings) {
        Map<String, TableName> collections = new LinkedHashMap<>();
        TableSchema log = stream.log();
        if (log != null) {
            WriteEncoder.Target target = writes.target(log);
            target.flaw()
                    .ifPresentOrElse(
                            flaw -> findings.problem("sink " + config.name() + " cannot call a collection \""
                                    + target.collection() + "\": " + flaw + ". Name one in its collection."),
                            () -> collections.put(target.collection(), log.table()));
        }
        for (TableSchema schema : tables) {
            WriteEncoder.Target table = writes.target(schema);
            TableName other =
                    table.flaw().isEmpty() ? collections.putIfAbsent(table.collection(), schema.table()) : null;
            table.flaw()
                    .ifPresent(flaw -> findings.warning(
                            "sink " + config.name() + " takes no row of " + schema.table() + ": " + flaw + "."));
            if (other != null) {
                findings.problem(Owners.shared("the collection " + table.collection(), other, schema.table()));
            }
        }
        return collections;
    }

    @Override
    public String preview(ChangeEvent event) {
        BsonDocument line = new BsonDocument("sink", new BsonString(config.name()));
        try {
            Write write = writes.of(event);
            line.append("collection", new BsonString(write.collection()))
                    .append("write", new BsonString(write.kind().name().toLowerCase(Locale.ROOT)))
                    .append("document", write.kind() == Write.Kind.DELETE ? write.filter() : write.document());
        } catch (Unwritable unwritable) {
            line.append("key", new BsonString(event.parkingKey()))
                    .append("dead_letter", new BsonString(unwritable.reason()));
        }
        return line.toJson();
    }

    @Override
    public Optional<Replica> replica(List<TableSchema> tables) {
        return writes instanceof MirrorWriteEncoder mirror
                ? Optional.of(new MongoReplica(new MongoSession(config), mirror, tables, stream.enrichments()))
                : Optional.empty();
    }
}
