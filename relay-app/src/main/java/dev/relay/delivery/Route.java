package dev.relay.delivery;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.EventStream;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;
import java.util.function.Function;

/** What the workers of one of a pipeline's sinks are wired to. */
public record Route(
        Pipeline pipeline,
        SinkConfig sink,
        Database staging,
        Source source,
        Function<EventStream, Destination> destination,
        BatchBudget budget,
        Meter meter) {}
