package dev.relay.sink.mongodb;

import dev.relay.config.Definition;
import dev.relay.config.LogSource;
import dev.relay.config.MongoUrl;
import dev.relay.config.PostgresSource;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;
import dev.relay.config.SinkType;
import dev.relay.config.SourceConfig;
import dev.relay.config.TablesSource;
import dev.relay.encoding.bson.CollectionTemplate;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.Store;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A MongoDB sink.
 *
 * @param keep null if the file does not say
 */
public record MongoSinkConfig(
        String name,
        @Nullable String where,
        MongoUrl url,
        CollectionTemplate collections,
        @Nullable String keep,
        boolean textTimestamps,
        boolean fencing,
        boolean transactions)
        implements Connector {

    public static final SinkType<Connector> TYPE = new SinkType<>("mongodb", MongoSinkConfig::read);

    public static final List<String> KEYS = List.of(
            "type", "name", "where", "url", "database", "collection", "keep", "timestamps", "fencing", "transactions");

    private static MongoSinkConfig read(Setting sink) {
        sink.allow(KEYS);
        return new MongoSinkConfig(
                SinkConfig.readName(sink, TYPE.name()),
                sink.optionalText("where"),
                sink.required("url").as(MongoUrl::parse),
                CollectionTemplate.read(sink),
                sink.optional("keep")
                        .map(keep -> keep.oneOf("events", "latest"))
                        .orElse(null),
                sink.optional("timestamps")
                        .map(form -> form.oneOf("date", "text").equals("text"))
                        .orElse(false),
                sink.optional("fencing").map(Setting::bool).orElse(true),
                sink.optional("transactions").map(Setting::bool).orElse(false));
    }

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
    public Optional<String> store() {
        try (Session session = new Session(this)) {
            return Optional.of(MongoStore.requireName(session));
        }
    }

    @Override
    public Optional<Store> openStore(Origin origin) {
        return Optional.of(new MongoStore(new Session(this), this, origin));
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
    public Map<String, Object> definition() {
        return Definition.section(
                "type",
                TYPE.name(),
                "database",
                collections.database(),
                "collection",
                collections.text(),
                "where",
                where,
                "keep",
                latest() ? "latest" : null,
                "timestamps",
                textTimestamps ? "text" : null,
                "fencing",
                fencing ? null : false,
                "transactions",
                transactions ? true : null);
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        if (!(source instanceof PostgresSource)) {
            return Optional.of("is for a log or a tables source. Give a mongodb source an sql or a kafka sink");
        }
        if (transactions && source instanceof LogSource) {
            return Optional.of("has transactions: true, which is for a tables source. Remove it");
        }
        if ("events".equals(keep) && source instanceof TablesSource) {
            return Optional.of("has keep: events, which is for a log source: a mirror holds current rows. Remove it");
        }
        if (transactions && !fencing) {
            return Optional.of("has transactions: true, and fencing: false, which uses none. Remove one");
        }
        return collections.validationError(source);
    }
}
