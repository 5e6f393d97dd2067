package dev.relay.source.mongodb;

import dev.relay.config.MongoSource;
import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.Database;
import dev.relay.source.SourceServer;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Registration;
import dev.relay.staging.SnapshotRequests;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;

/**
 * The replica set or sharded cluster that one pipeline reads. Its client is asked for at each use, since making one can
 * fail for as long as DNS does.
 */
public record Deployment(Pipeline pipeline, Supplier<MongoServer> mongo, Database staging) implements SourceServer {
    private static final int WIRE_VERSION_OF_6 = 17;

    Scope scope() {
        return new Scope(((MongoSource) pipeline.source()).collections());
    }

    <T> T ask(Function<CollectionCatalog, T> question) {
        return mongo.get()
                .call(() -> question.apply(new CollectionCatalog(mongo.get().client(), scope())));
    }

    Optional<StreamPosition> storedPosition() {
        return CaptureWriter.position(staging, pipeline.name()).map(StreamPosition::parse);
    }

    /** This is as much as a user with no special rights can see. */
    @Override
    public String identity() {
        MongoServer server = mongo.get();
        if (server.isStandalone()) {
            throw Failure.needsPerson(server + " is a standalone server, which has no change stream. Start it with"
                    + " --replSet rs0 and run rs.initiate() once: a replica set of one member will do.");
        }
        BsonDocument hello = ask(CollectionCatalog::hello);
        if (hello.getNumber("maxWireVersion").intValue() < WIRE_VERSION_OF_6) {
            throw Failure.needsPerson(server + " is older than MongoDB 6.0, and does not stream the changes of"
                    + " collections and indexes. Upgrade it.");
        }
        if (hello.containsKey("isreplicaset")) {
            throw Failure.needsPerson(server + " has no replica set yet. Run rs.initiate() on it.");
        }
        if (!hello.getBoolean("isWritablePrimary").getValue()) {
            throw Failure.unavailable(server + " is not the primary. Name the whole replica set in its url, without"
                    + " directConnection.");
        }
        return hello.containsKey("setName")
                ? "replica set " + hello.getString("setName").getValue()
                : "sharded cluster";
    }

    @Override
    public Predicate<Registration> present() {
        long now = ask(CollectionCatalog::now);
        return registration ->
                storedPosition().filter(stored -> stored.covers(now)).isPresent();
    }

    /** The position's own age cannot say, since on a quiet server it moves only every ten seconds. */
    @Override
    public Optional<Duration> ageOver(Duration limit, Registration registration) {
        return storedPosition().flatMap(stored -> ask(catalog -> ageOver(limit, catalog, stored)));
    }

    private static Optional<Duration> ageOver(Duration limit, CollectionCatalog catalog, StreamPosition stored) {
        long now = catalog.hello().getDateTime("localTime").getValue();
        long due = new BsonTimestamp((int) Math.max(0, (now - limit.toMillis()) / 1000 + 1), 0).getValue();
        // A stream gets no further than the latest write.
        return stored.covers(due)
                ? Optional.empty()
                : firstEvent(catalog, stored, Math.min(due, catalog.now()))
                        .map(event -> Duration.ofMillis(now - event.commit().millis()))
                        .filter(age -> age.compareTo(limit) > 0);
    }

    /** For a teardown. Throws if changes, or the documents of a snapshot, have yet to reach staging. */
    public void requireAllStaged() {
        String remedy = "Deliver them with relay run --until-empty, or use --force.";
        boolean waiting;
        try {
            waiting = new SnapshotRequests(staging, pipeline.name()).anyPending()
                    || storedPosition()
                            .flatMap(stored -> ask(catalog -> firstEvent(catalog, stored, catalog.now())))
                            .isPresent();
        } catch (Failure failure) {
            throw Failure.needsPerson(failure.text() + " Changes may be waiting there. " + remedy);
        }
        if (waiting) {
            throw Failure.needsPerson("changes are still waiting in MongoDB, and would be lost. " + remedy);
        }
    }

    /** The first event that the pipeline takes after a position. The search ends once it has passed a cluster time. */
    private static Optional<StreamEvent> firstEvent(CollectionCatalog catalog, StreamPosition from, long until) {
        Scope scope = catalog.scope();
        Optional<StreamEvent> first = Optional.empty();
        try (ChangeStream stream = new ChangeStream(catalog.client(), scope, from, 1)) {
            while (first.isEmpty() && !stream.position().covers(until)) {
                first = stream.next().stream()
                        .filter(event -> scope.takes(event.collection())
                                || (event.renamedTo() != null && scope.takes(event.renamedTo())))
                        .findFirst();
            }
        }
        return first;
    }
}
