package dev.relay.cli;

import dev.relay.config.ConfigFile;
import dev.relay.config.SinkConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.sink.file.FileSinkConfig;
import dev.relay.sink.file.SqlFileSinkConfig;
import dev.relay.sink.kafka.KafkaSinkConfig;
import dev.relay.sink.mongodb.MongoSinkConfig;
import dev.relay.sink.sql.SqlSinkConfig;
import java.util.List;
import java.util.Optional;

/** The types of sink that Relay has. */
public record Sinks(Database staging) implements Destination.Factory {
    private static final List<Class<? extends Connector>> TYPES = List.of(
            KafkaSinkConfig.class,
            MongoSinkConfig.class,
            FileSinkConfig.class,
            SqlFileSinkConfig.class,
            SqlSinkConfig.class);

    /** Reads files that have these types. So every sink that it gives is a {@link Connector}. */
    public static ConfigFile configFile() {
        return new ConfigFile(TYPES);
    }

    @Override
    public Destination of(SinkConfig config, EventStream stream) {
        return ((Connector) config).destination(stream, staging);
    }

    @Override
    public void check(SinkConfig config) {
        ((Connector) config).check();
    }

    @Override
    public Optional<String> instanceId(SinkConfig config) {
        return ((Connector) config).instanceId();
    }

    void release(SinkConfig config, Origin origin) {
        ((Connector) config).release(origin);
    }
}
