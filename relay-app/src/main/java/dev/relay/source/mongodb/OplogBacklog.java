package dev.relay.source.mongodb;

import dev.relay.config.MongoSource;
import dev.relay.config.Pipeline;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.Database;
import dev.relay.source.SourceBacklog;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;
import org.bson.BsonTimestamp;

/**
 * Finds how long the first change after a pipeline's position has waited. The position's own age cannot say: on a quiet
 * server it moves only every ten seconds.
 */
public record OplogBacklog(Pipeline pipeline, Supplier<MongoServer> server, Database staging) implements SourceBacklog {
    @Override
    public Optional<Duration> ageOver(Duration limit, Registration registration) {
        Scope scope = new Scope(((MongoSource) pipeline.source()).collections());
        return CaptureWriter.position(staging, pipeline.name())
                .map(StreamPosition::parse)
                .flatMap(stored -> server.get()
                        .call(() -> ageOver(limit, new Catalog(server.get().client(), scope), stored)));
    }

    private static Optional<Duration> ageOver(Duration limit, Catalog catalog, StreamPosition stored) {
        long now = catalog.hello().getDateTime("localTime").getValue();
        long due = new BsonTimestamp((int) Math.max(0, (now - limit.toMillis()) / 1000 + 1), 0).getValue();
        // A stream gets no further than the latest write.
        return stored.covers(due)
                ? Optional.empty()
                : firstEvent(catalog, stored, Math.min(due, catalog.now()))
                        .map(event -> Duration.ofMillis(now - event.commit().millis()))
                        .filter(age -> age.compareTo(limit) > 0);
    }

    /** The first event that the pipeline takes after a position. The search ends once it has passed a cluster time. */
    static Optional<StreamEvent> firstEvent(Catalog catalog, StreamPosition from, long until) {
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
