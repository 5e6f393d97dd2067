package dev.relay.sink.mongodb;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.MongoUrl;
import dev.relay.config.SourceConfig;
import dev.relay.encoding.bson.DocumentSinkConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.SinkInstance;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A MongoDB sink. */
public record MongoSinkConfig(
        @ConfigKey(choices = "mongodb") String type,
        String name,
        @ConfigKey(recorded = NEVER) MongoUrl url,
        String database,
        String collection,
        @Nullable String where,

        @ConfigKey(
                choices = {"events", "latest"},
                orElse = "events")
        @Nullable
        String keep,

        String timestamps,
        @ConfigKey(orElse = "true") boolean fencing,
        boolean transactions)
        implements Connector, DocumentSinkConfig {
    /** Whether a log's collection has a document for each key, not for each event. */
    public boolean latest() {
        return "latest".equals(keep);
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new MongoDestination(this, stream, staging);
    }

    @Override
    public void check() {
        MongoDestination.check(this);
    }

    @Override
    public void release(Origin origin) {
        MongoDestination.release(this, origin);
    }

    @Override
    public Optional<String> instanceId() {
        try (MongoSession session = new MongoSession(this)) {
            return Optional.of(MongoInstance.requireName(session));
        }
    }

    @Override
    public Optional<SinkInstance> openInstance(Origin origin) {
        return Optional.of(new MongoInstance(new MongoSession(this), this, origin));
    }

    @Override
    public boolean ignoresOldReplays() {
        return latest();
    }

    @Override
    public boolean isComparable() {
        return true;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        if (!source.hasColumns()) {
            return Optional.of("is for a source in PostgreSQL. Give a mongodb source an sql, a kafka or an http sink");
        }
        if (transactions && !source.isMirror()) {
            return Optional.of("has transactions: true, which is for a tables source. Remove it");
        }
        if ("events".equals(keep) && source.isMirror()) {
            return Optional.of("has keep: events, which is for a log source: a mirror holds current rows. Remove it");
        }
        if (transactions && !fencing) {
            return Optional.of("has transactions: true, and fencing: false, which uses none. Remove one");
        }
        return collections().validationError(source);
    }
}
