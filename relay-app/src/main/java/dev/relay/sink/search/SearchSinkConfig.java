package dev.relay.sink.search;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.HttpUrl;
import dev.relay.config.Secret;
import dev.relay.config.Setting;
import dev.relay.config.SourceConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.SinkInstance;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An OpenSearch or Elasticsearch sink. */
public record SearchSinkConfig(
        @ConfigKey(choices = {"opensearch", "elasticsearch"})
        String type,

        String name,
        @ConfigKey(recorded = NEVER) HttpUrl url,
        @ConfigKey IndexTemplate index,
        @Nullable String where,

        @ConfigKey(
                choices = {"events", "latest"},
                orElse = "events")
        @Nullable
        String keep,

        @ConfigKey(recorded = NEVER) @Nullable Secret apiKey,
        @ConfigKey(recorded = NEVER) @Nullable String caFile)
        implements Connector {
    @Override
    public void check(Setting sink) {
        sink.optional("api_key").ifPresent(key -> {
            if (url.authorization() != null) {
                throw key.error("is a second login beside the one in url. Remove one of them");
            }
            if (!key.text().strip().matches("[\\w+/=-]+")) {
                throw key.error("must be the key in Base64, as the server gives it under \"encoded\"");
            }
        });
    }

    /** Whether a log's index has a document for each key, not for each event. */
    boolean latest() {
        return "latest".equals(keep);
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new SearchDestination(this, stream, staging);
    }

    @Override
    public void check() {
        records().check();
    }

    @Override
    public void release(Origin origin) {
        IndexClaim.release(records(), origin);
    }

    @Override
    public Optional<String> instanceId() {
        return Optional.of(records().requireName());
    }

    @Override
    public Optional<SinkInstance> openInstance(Origin origin) {
        return Optional.of(new SearchInstance(records(), this, origin));
    }

    SearchRecords records() {
        return new SearchRecords(new SearchClient(this));
    }

    @Override
    public List<String> routingColumns() {
        return index.template().columns();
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
    public boolean takesPartialRows() {
        return false;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        if (!source.hasColumns()) {
            return Optional.of("is for a source in PostgreSQL. Give a mongodb source an sql, a kafka or an http sink");
        }
        if (source.isMirror() && "events".equals(keep)) {
            return Optional.of("has keep: events, which is for a log source: a mirror holds current rows. Remove it");
        }
        return source.isMirror() && !Set.of("schema", "table", "db", "cluster").containsAll(routingColumns())
                ? Optional.of("has an index with a part that changes lack. Use {schema}, {table}, {db} or {cluster}")
                : Optional.empty();
    }
}
