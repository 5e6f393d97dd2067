package dev.relay.cli;

import dev.relay.config.ConfigFile;
import dev.relay.sink.Connector;
import dev.relay.sink.file.FileSinkConfig;
import dev.relay.sink.file.SqlFileSinkConfig;
import dev.relay.sink.http.HttpSinkConfig;
import dev.relay.sink.kafka.KafkaSinkConfig;
import dev.relay.sink.mongodb.MongoSinkConfig;
import dev.relay.sink.search.SearchSinkConfig;
import dev.relay.sink.sql.SqlSinkConfig;
import java.util.List;

/** The types of sink that Relay has. */
public final class Sinks {
    private static final List<Class<? extends Connector>> TYPES = List.of(
            KafkaSinkConfig.class,
            HttpSinkConfig.class,
            MongoSinkConfig.class,
            SearchSinkConfig.class,
            FileSinkConfig.class,
            SqlFileSinkConfig.class,
            SqlSinkConfig.class);

    private Sinks() {}

    /** Reads files that have these types. So every sink that it gives is a {@link Connector}. */
    public static ConfigFile configFile() {
        return new ConfigFile(TYPES);
    }
}
