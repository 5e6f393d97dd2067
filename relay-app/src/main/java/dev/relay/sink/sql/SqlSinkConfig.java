package dev.relay.sink.sql;

import dev.relay.config.Definition;
import dev.relay.config.MongoSource;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;
import dev.relay.config.SinkType;
import dev.relay.config.SourceConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.Store;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A relational mirror of MongoDB's collections. It has one of the two addresses. */
public record SqlSinkConfig(
        String name,
        @Nullable String where,
        @Nullable PostgresUrl postgres,
        @Nullable MySqlUrl mysql) implements Connector {
    public static final SinkType<Connector> TYPE = new SinkType<>("sql", SqlSinkConfig::read);

    public static final List<String> KEYS = List.of("type", "name", "where", "url");

    private static SqlSinkConfig read(Setting sink) {
        sink.allow(KEYS);
        Setting url = sink.required("url");
        boolean mysql = MySqlUrl.SCHEME.matcher(url.text().strip()).find();
        if (!mysql && !url.text().strip().matches("(?s)(jdbc:)?postgres.*")) {
            throw url.error("must start with postgresql://, mysql:// or mariadb://");
        }
        return new SqlSinkConfig(
                SinkConfig.readName(sink, TYPE.name()),
                sink.optionalText("where"),
                mysql ? null : url.as(PostgresUrl::parse),
                mysql ? url.as(MySqlUrl::parse) : null);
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
    public Optional<String> store() {
        return Optional.of(SqlDestination.store(this));
    }

    @Override
    public Optional<Store> openStore(Origin origin) {
        return Optional.of(new SqlStore(new Session(SqlServer.of(this)), origin, name));
    }

    @Override
    public boolean isComparable() {
        return true;
    }

    @Override
    public Map<String, Object> definition() {
        return Definition.section(
                "type", TYPE.name(), "dialect", mysql == null ? "postgresql" : "mysql", "where", where);
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        return source instanceof MongoSource
                ? Optional.empty()
                : Optional.of("turns documents into tables, so it needs a mongodb source. Send a " + source.type()
                        + " source to kafka or mongodb");
    }
}
