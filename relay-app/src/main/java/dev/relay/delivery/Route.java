package dev.relay.delivery;

import dev.relay.config.Pipeline;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;

/** What a pipeline's workers are wired to. */
public record Route(
        Pipeline pipeline,
        Database staging,
        Source source,
        Destination.Factory destinations,
        BatchBudget budget,
        Meter meter) {}
