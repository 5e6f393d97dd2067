package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.MongoSource;
import dev.relay.config.MongoUrl;
import dev.relay.config.Pipeline;
import dev.relay.config.TablesSource;
import dev.relay.enrich.Enricher;
import dev.relay.mongo.MongoServer;
import dev.relay.monitoring.Doctor;
import dev.relay.monitoring.StatusReader;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.source.Source;
import dev.relay.source.log.LogCapture;
import dev.relay.source.mirror.Mirror;
import dev.relay.source.mongodb.MongoUpstream;
import dev.relay.source.tables.TablesUpstream;
import dev.relay.staging.EventSelect;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** The databases that a configuration names. Pipelines on one primary share its connections. Nothing connects until used. */
final class Servers implements AutoCloseable {
    private static final int MAX_CONNECTIONS = 16;
    private static final Duration STATEMENT_TIMEOUT = Duration.ofSeconds(30);

    private static final int STATUS_CONNECTIONS = 3;
    private static final Duration STATUS_TIMEOUT = Duration.ofSeconds(10);

    private final Config config;
    private final Map<List<Object>, Database> opened = new HashMap<>();
    private final Map<MongoUrl, MongoServer> mongoSources = new ConcurrentHashMap<>();

    Servers(Config config) {
        this.config = config;
    }

    /** For a command: errors come at once, and statements take as long as they need. */
    Database staging() {
        return opened.computeIfAbsent(List.of("staging"), key -> Database.forCommand("staging", config.staging()));
    }

    Database primary(PostgresUrl url) {
        return opened.computeIfAbsent(List.of("primary", url), key -> Database.forCommand("the primary", url));
    }

    Database stagingForWorkers() {
        return opened.computeIfAbsent(
                List.of("staging pool"),
                key -> Database.pooled(
                        "staging", config.staging(), MAX_CONNECTIONS, STATEMENT_TIMEOUT, EventSelect.PLANNER_SETTINGS));
    }

    private Database primaryForWorkers(PostgresUrl url) {
        return opened.computeIfAbsent(
                List.of("primary pool", url),
                key -> Database.pooled("the primary", url, MAX_CONNECTIONS, STATEMENT_TIMEOUT, Enricher.SETTINGS));
    }

    /** For reading status again and again. It has connections of its own, so it never keeps a worker waiting. */
    StatusReader repeatedStatus() {
        return new StatusReader(
                config,
                stagingForStatus(),
                pipeline ->
                        source(pipeline, stagingForStatus(), url -> forStatus("the primary", url), doctor(pipeline)),
                new Sinks(stagingForStatus()));
    }

    Database stagingForStatus() {
        return forStatus("staging", config.staging());
    }

    private Database forStatus(String role, PostgresUrl url) {
        return opened.computeIfAbsent(
                List.of("status pool", role, url),
                key -> Database.pooled(role, url, STATUS_CONNECTIONS, STATUS_TIMEOUT, ""));
    }

    Sinks sinks() {
        return new Sinks(staging());
    }

    Doctor doctor(Pipeline pipeline) {
        return new Doctor(pipeline, staging(), sinks());
    }

    Source source(Pipeline pipeline) {
        return source(pipeline, doctor(pipeline));
    }

    Source source(Pipeline pipeline, Source.Fit fit) {
        return source(pipeline, staging(), this::primary, fit);
    }

    Source sourceForWorkers(Pipeline pipeline) {
        return source(pipeline, stagingForWorkers(), this::primaryForWorkers, doctor(pipeline));
    }

    /** Each type of source, and the code that serves it. */
    private Source source(
            Pipeline pipeline, Database staging, Function<PostgresUrl, Database> primary, Source.Fit fit) {
        if (pipeline.source() instanceof TablesSource tables) {
            return new Mirror(
                    pipeline,
                    staging,
                    new TablesUpstream(pipeline, primary.apply(tables.url()), staging),
                    fit,
                    new Sinks(staging)::store);
        }
        if (pipeline.source() instanceof MongoSource mongo) {
            Supplier<MongoServer> server =
                    () -> mongoSources.computeIfAbsent(mongo.url(), url -> new MongoServer(url, "the source"));
            return new Mirror(
                    pipeline, staging, new MongoUpstream(pipeline, server, staging), fit, new Sinks(staging)::store);
        }
        return new LogCapture(pipeline, primary.apply(pipeline.log().url()), staging, fit);
    }

    @Override
    public void close() {
        opened.values().forEach(Database::close);
        mongoSources.values().forEach(MongoServer::close);
    }
}
