package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.DocumentsSource;
import dev.relay.config.MongoSource;
import dev.relay.config.MongoUrl;
import dev.relay.config.Pipeline;
import dev.relay.config.PostgresSource;
import dev.relay.config.TablesSource;
import dev.relay.enrich.Enricher;
import dev.relay.mongo.MongoServer;
import dev.relay.monitoring.Doctor;
import dev.relay.monitoring.StatusReader;
import dev.relay.postgres.ConnectionPool;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.source.Source;
import dev.relay.source.Teardown;
import dev.relay.source.log.LogCapture;
import dev.relay.source.mongodb.Deployment;
import dev.relay.source.mongodb.MongoMirror;
import dev.relay.source.slot.SlotTeardown;
import dev.relay.source.tables.TablesMirror;
import dev.relay.source.tree.DocumentsMirror;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** One staging database, and the sources and sinks of its pipelines. All work on one primary server shares one pool. */
final class Servers implements AutoCloseable {
    static final int STAGING_CONNECTIONS = 16;
    private static final Duration STATEMENT_TIMEOUT = Duration.ofSeconds(30);

    private static final int STATUS_CONNECTIONS = 2;
    private static final Duration STATUS_TIMEOUT = Duration.ofSeconds(10);

    private final int maxConnections;
    private final Database staging;
    private final Database stagingForWorkers;
    private final Database stagingForStatus;
    private final Map<String, ConnectionPool> primaries;
    private final Map<MongoUrl, MongoServer> mongoSources;

    Servers(
            int maxConnections,
            PostgresUrl url,
            Map<String, ConnectionPool> primaries,
            Map<MongoUrl, MongoServer> mongoSources) {
        this.maxConnections = maxConnections;
        this.primaries = primaries;
        this.mongoSources = mongoSources;
        this.stagingForWorkers =
                Database.pooled("staging", url, STAGING_CONNECTIONS, STATEMENT_TIMEOUT, EventSelect.PLANNER_SETTINGS);
        this.staging = stagingForWorkers.untimed();
        this.stagingForStatus = Database.pooled("staging", url, STATUS_CONNECTIONS, STATUS_TIMEOUT, "");
    }

    /** For a command: statements take as long as they need. */
    Database staging() {
        return staging;
    }

    Database primary(PostgresUrl url) {
        return Database.forCommand("the primary", url, pool(url));
    }

    Database stagingForWorkers() {
        return stagingForWorkers;
    }

    private Database primaryForWorkers(PostgresUrl url) {
        return Database.pooled("the primary", url, pool(url), STATEMENT_TIMEOUT, Enricher.SETTINGS);
    }

    private ConnectionPool pool(PostgresUrl primary) {
        return primaries.computeIfAbsent(primary.server(), server -> ConnectionPool.guarded(maxConnections));
    }

    StatusReader status(Config config) {
        return new StatusReader(config, staging, this::source);
    }

    /** For reading status again and again. On staging it has connections of its own, so it keeps no worker waiting. */
    StatusReader repeatedStatus(Config config) {
        return new StatusReader(
                config,
                stagingForStatus,
                pipeline -> source(pipeline, stagingForStatus, this::primaryForWorkers, doctor(pipeline)));
    }

    Database stagingForStatus() {
        return stagingForStatus;
    }

    Doctor doctor(Pipeline pipeline) {
        return new Doctor(
                pipeline,
                staging,
                () -> pipeline.source() instanceof PostgresSource source
                        ? Optional.of(primary(source.url()).one(Server.RUNNING_IDENTITY, String.class))
                        : Optional.empty());
    }

    Source source(Pipeline pipeline) {
        return source(pipeline, doctor(pipeline));
    }

    Source source(Pipeline pipeline, Source.SinkCheck sinkCheck) {
        return source(pipeline, staging(), this::primary, sinkCheck);
    }

    Source sourceForWorkers(Pipeline pipeline) {
        return source(pipeline, stagingForWorkers(), this::primaryForWorkers, doctor(pipeline));
    }

    /** Each type of source, and the code that serves it. This and {@link #tearDown} are the only places that list them. */
    private Source source(
            Pipeline pipeline, Database staging, Function<PostgresUrl, Database> primary, Source.SinkCheck sinkCheck) {
        if (pipeline.source() instanceof TablesSource tables) {
            return new TablesMirror(pipeline, tables, primary.apply(tables.url()), staging, sinkCheck);
        }
        if (pipeline.source() instanceof DocumentsSource documents) {
            return new DocumentsMirror(pipeline, documents, primary.apply(documents.url()), staging, sinkCheck);
        }
        if (pipeline.source() instanceof MongoSource) {
            return new MongoMirror(deployment(pipeline, staging), sinkCheck);
        }
        return new LogCapture(pipeline, primary.apply(pipeline.log().url()), staging, sinkCheck);
    }

    /**
     * @param configured empty if the pipeline has left the file. Nothing then tells where its MongoDB is.
     * @param primaries where its primary may be
     */
    void tearDown(
            Registration registration, Optional<Pipeline> configured, List<PostgresUrl> primaries, boolean force) {
        Teardown teardown = new Teardown(staging, registration, force);
        switch (registration.definition().sourceType()) {
            case "log" -> LogCapture.tearDown(teardown, primaries);
            case "mongodb" -> {
                Optional<Deployment> deployment = configured
                        .filter(pipeline -> pipeline.source() instanceof MongoSource && registration.gap() == null)
                        .map(pipeline -> deployment(pipeline, staging));
                teardown.run(() -> deployment.ifPresent(Deployment::requireAllStaged), () -> {});
            }
            default -> new SlotTeardown(teardown).run(primaries, () -> {});
        }
    }

    private Deployment deployment(Pipeline pipeline, Database staging) {
        MongoUrl url = ((MongoSource) pipeline.source()).url();
        return new Deployment(
                pipeline,
                () -> mongoSources.computeIfAbsent(url, absent -> new MongoServer(url, "the source")),
                staging);
    }

    @Override
    public void close() {
        stagingForWorkers.close();
        stagingForStatus.close();
    }
}
