package dev.relay.sink.sql;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.SourceConfig;
import dev.relay.config.Template;
import dev.relay.documents.LiveMapping;
import dev.relay.encoding.Encoders;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.SinkInstance;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tables in PostgreSQL or MySQL. */
public record SqlSinkConfig(
        @ConfigKey(choices = "sql") String type,
        String name,
        @ConfigKey(recorded = NEVER) SqlUrl url,
        @Nullable String where,

        @ConfigKey(orElse = "{schema}", parser = "nameTemplate")
        String schema,

        @ConfigKey(orElse = "{table}", parser = "nameTemplate")
        String table,

        @ConfigKey(
                choices = {"events", "latest"},
                orElse = "events")
        @Nullable
        String keep)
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

    static String nameTemplate(String text) {
        if (text.contains("\0")
                || !Set.of("cluster", "db", "schema", "table")
                        .containsAll(template(text).columns())) {
            throw new IllegalArgumentException("has a part that is none of {cluster}, {db}, {schema} and {table}");
        }
        return text;
    }

    /** Where a source's table goes. */
    TableName target(TableSchema source) {
        return new TableName(Encoders.name(template(schema), source), Encoders.name(template(table), source));
    }

    private static Template template(String text) {
        return Template.parse(text, variable -> variable);
    }

    /** Whether a log's table has a row for each key, not for each event. */
    boolean latest() {
        return "latest".equals(keep);
    }

    @Override
    public boolean ignoresOldReplays() {
        return latest();
    }

    @Override
    public boolean followsSchemas() {
        return true;
    }

    @Override
    public boolean takesPartialRows() {
        return false;
    }

    @Override
    public Optional<String> postgresIdentity() {
        return Optional.ofNullable(url.postgres()).map(unused -> {
            try (SqlSession session = connect()) {
                return session.call(() -> Sql.value(session.handle().getConnection(), Server.RUNNING_IDENTITY));
            }
        });
    }

    SqlSession connect() {
        return new SqlSession(SqlServer.of(this));
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new SqlDestination(this, stream, staging);
    }

    @Override
    public void check() {
        try (SqlSession session = connect()) {
            session.check(Stream.of(LiveMapping.OWN_SCHEMA));
        }
    }

    @Override
    public Optional<String> instanceId() {
        try (SqlSession session = connect()) {
            return Optional.of(session.call(new Records(session)::store));
        }
    }

    @Override
    public Optional<SinkInstance> openInstance(Origin origin) {
        return Optional.of(new SqlInstance(connect(), origin, name));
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
        if (!source.hasColumns() && !(schema.equals("{schema}") && table.equals("{table}"))) {
            return Optional.of("has a schema or a table, which are for PostgreSQL's rows. Remove them");
        }
        if (source.isMirror()) {
            return "events".equals(keep)
                    ? Optional.of("has keep: events, which is for a log source: a mirror holds current rows. Remove it")
                    : Optional.empty();
        }
        return (schema + table).matches("(?s).*\\{(cluster|db)}.*")
                ? Optional.of("has {cluster} or {db} in a name, which are not for a log source. Write the name out")
                : Optional.empty();
    }
}
