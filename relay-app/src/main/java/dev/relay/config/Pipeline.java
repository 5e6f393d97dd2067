package dev.relay.config;

import dev.relay.postgres.PostgresUrl;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One source, and where its events go.
 *
 * @param maxRate events a second to each sink, over all workers, or null for no limit
 * @param maxWalHeld bytes
 */
public record Pipeline(
        String name,
        PostgresUrl staging,
        SourceConfig source,
        List<Enrichment> enrichments,
        List<SinkConfig> sinks,
        @Nullable Integer maxRate,
        long maxWalHeld,
        Duration maxBacklogAge) {

    /** Whether the address names its staging database, with whatever role. */
    public boolean isStagedIn(PostgresUrl url) {
        return staging.server().equals(url.server()) && staging.database().equals(url.database());
    }

    public List<String> sinkNames() {
        return sinkNamesWhere(sink -> true);
    }

    public List<String> sinkNamesWhere(Predicate<SinkConfig> chosen) {
        return sinks.stream().filter(chosen).map(SinkConfig::name).toList();
    }

    /** The source, for code that only {@code log} pipelines reach. */
    public LogSource log() {
        return (LogSource) source;
    }
}
