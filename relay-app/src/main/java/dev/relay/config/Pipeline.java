package dev.relay.config;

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
        SourceConfig source,
        List<Enrichment> enrichments,
        List<SinkConfig> sinks,
        @Nullable Integer maxRate,
        long maxWalHeld,
        Duration maxBacklogAge) {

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
