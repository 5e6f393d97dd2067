package dev.relay.sink.sql;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.SourceConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.SinkInstance;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A relational mirror of MongoDB's collections. */
public record SqlSinkConfig(
        @ConfigKey(choices = "sql") String type,
        String name,
        @ConfigKey(recorded = NEVER) SqlUrl url,
        @Nullable String where)
        implements Connector {
    /** One of the two addresses. */
    public record SqlUrl(
            @Nullable PostgresUrl postgres, @Nullable MySqlUrl mysql) {
        static SqlUrl parse(String text) {
            if (MySqlUrl.SCHEME.matcher(text.strip()).find()) {
                return new SqlUrl(null, MySqlUrl.parse(text));
            }
            if (!text.strip().matches("(?s)(jdbc:)?postgres.*")) {
                throw new IllegalArgumentException("must start with postgresql://, mysql:// or mariadb://");
            }
            return new SqlUrl(PostgresUrl.parse(text), null);
        }
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new SqlDestination(this, stream.origin(), staging);
    }

    @Override
    public void check() {
        SqlDestination.check(this);
    }

    @Override
    public Optional<String> instanceId() {
        return Optional.of(SqlDestination.instanceId(this));
    }

    @Override
    public Optional<SinkInstance> openInstance(Origin origin) {
        return Optional.of(new SqlInstance(new SqlSession(SqlServer.of(this)), origin, name));
    }

    @Override
    public boolean isComparable() {
        return true;
    }

    /** The address is not recorded, but the kind of server is. */
    @Override
    public Map<String, Object> definition() {
        Map<String, Object> definition = new LinkedHashMap<>(Map.of("type", type));
        definition.put("dialect", url.mysql() == null ? "postgresql" : "mysql");
        definition.putAll(Connector.super.definition());
        return definition;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return !source.hasColumns()
                ? Optional.empty()
                : Optional.of("turns documents into tables, so it needs a mongodb source. Send a " + source.type()
                        + " source to kafka or mongodb");
    }
}
