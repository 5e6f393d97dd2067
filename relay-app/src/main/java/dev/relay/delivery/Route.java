package dev.relay.delivery;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;

/** What the workers of one of a pipeline's sinks are wired to. */
public record Route(
        Pipeline pipeline,
        SinkConfig sink,
        Database staging,
        Source source,
        Destination.Factory destinations,
        BatchBudget budget,
        Meter meter) {}
