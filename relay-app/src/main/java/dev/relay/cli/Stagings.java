package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.MongoUrl;
import dev.relay.config.Pipeline;
import dev.relay.mongo.MongoServer;
import dev.relay.monitoring.CombinedStatus;
import dev.relay.monitoring.ConnectionBudget;
import dev.relay.monitoring.HistoryRecorder;
import dev.relay.monitoring.Placement;
import dev.relay.monitoring.StatusReader;
import dev.relay.postgres.ConnectionPool;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.staging.Heartbeat;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The staging databases of a configuration, each with its {@link Servers}. Equal addresses share theirs, and all share
 * the connections to the sources. Nothing connects until used. Thread-safe.
 */
final class Stagings implements AutoCloseable {
    /** How long a staging that does not answer may hold up what is asked of all of them. */
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** Less than a scrape of the metrics waits. */
    private static final Duration REPEATED_TIMEOUT = Duration.ofSeconds(2);

    private final Config config;
    private final Map<PostgresUrl, Servers> stagings;
    private final Map<String, ConnectionPool> primaries;
    private final Map<MongoUrl, MongoServer> mongoSources;

    Stagings(Config config) {
        this(config, null);
    }

    private Stagings(Config config, @Nullable Stagings shared) {
        this.config = config;
        this.stagings = shared == null ? new ConcurrentHashMap<>() : shared.stagings;
        this.primaries = shared == null ? new ConcurrentHashMap<>() : shared.primaries;
        this.mongoSources = shared == null ? new ConcurrentHashMap<>() : shared.mongoSources;
    }

    /** For a changed file. It shares these connections, unless their limit has changed. */
    Stagings with(Config changed) {
        return new Stagings(changed, changed.maxConnections() == config.maxConnections() ? this : null);
    }

    Servers at(PostgresUrl staging) {
        return stagings.computeIfAbsent(
                staging, url -> new Servers(config.maxConnections(), url, primaries, mongoSources));
    }

    Servers of(Pipeline pipeline) {
        return at(pipeline.staging());
    }

    /** Also finds a pipeline that has left the file, if the file still names its staging. */
    Servers of(String name) {
        return at(config.find(name)
                .map(Pipeline::staging)
                .orElseGet(() -> placement().stagingOf(name)));
    }

    List<Servers> of(List<Pipeline> pipelines) {
        return pipelines.stream().map(this::of).distinct().toList();
    }

    Placement placement() {
        return Placement.read(config, url -> at(url).staging(), TIMEOUT);
    }

    CombinedStatus status() {
        return new CombinedStatus(config, url -> at(url).status(config.in(url)), this::placement);
    }

    /** For reading status again and again. */
    CombinedStatus repeatedStatus() {
        return new CombinedStatus(
                config,
                url -> at(url).repeatedStatus(config.in(url)),
                () -> Placement.read(config, url -> at(url).stagingForStatus(), REPEATED_TIMEOUT));
    }

    HistoryRecorder recorder(Pipeline pipeline, Heartbeat heartbeat) {
        Servers servers = of(pipeline);
        Database staging = servers.stagingForWorkers();
        StatusReader status = new StatusReader(config.with(List.of(pipeline)), staging, servers::sourceForWorkers);
        return new HistoryRecorder(pipeline, staging, status, heartbeat);
    }

    ConnectionBudget connectionBudget() {
        return new ConnectionBudget(
                config, url -> at(url).staging(), at(config.stagings().get(0))::primary, Servers.STAGING_CONNECTIONS);
    }

    @Override
    public void close() {
        stagings.values().forEach(Servers::close);
        primaries.values().forEach(ConnectionPool::close);
        mongoSources.values().forEach(MongoServer::close);
    }
}
