package dev.relay.sink;

import dev.relay.config.SinkConfig;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import java.util.Optional;

/** A sink's settings, with the way from them to the code that serves it. Each sink's package has one. */
public interface Connector extends SinkConfig {
    /** Ends the sentence "the sink …". */
    String IS_THE_SOURCE =
            "is the database that this pipeline reads, and Relay never writes to its source. Give the sink another url.";

    /** Every sink of a configuration file is one. */
    static Connector of(SinkConfig config) {
        return (Connector) config;
    }

    /** Connects to nothing. The stream is that of a source for which {@link #validationError} found nothing. */
    Destination destination(EventStream stream, Database staging);

    /** Throws a {@link Failure} if the sink cannot be reached or used. Publishes nothing. */
    void check();

    /** Gives up whatever a pipeline that has been torn down has claimed in the sink. */
    default void release(Origin origin) {}

    /** For a sink in PostgreSQL: its database's {@link dev.relay.postgres.Server#RUNNING_IDENTITY}. */
    default Optional<String> postgresIdentity() {
        return Optional.empty();
    }

    /** Connects to the database of a sink that has a {@link #instanceId}, and changes nothing there. */
    default Optional<SinkInstance> openInstance(Origin origin) {
        return Optional.empty();
    }
}
