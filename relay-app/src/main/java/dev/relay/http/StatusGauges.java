package dev.relay.http;

import static java.util.Objects.requireNonNullElse;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.monitoring.PipelineStatus;
import dev.relay.monitoring.PipelineStatus.SinkStatus;
import dev.relay.monitoring.Status;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.MultiGauge.Row;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Status as gauges, which every process reports alike. A figure that could not be read has no series. One thread. */
final class StatusGauges {
    private final MeterRegistry registry;

    private final Map<String, MultiGauge> gauges = new HashMap<>();

    StatusGauges(MeterRegistry registry) {
        this.registry = registry;
    }

    void show(Config config, Status status, Duration age) {
        set("status.age.seconds", "Age of the reading behind the gauges.", row(Tags.empty(), age.toMillis() / 1e3));
        set("staging.size.bytes", "Size of the staging database.", row(Tags.empty(), status.stagingBytes()));
        each(status, "healthy", "1 if relay status finds no problem.", pipeline -> pipeline.healthy() ? 1 : 0);
        each(status, "backlog.events", "Events that wait in staging.", PipelineStatus::backlog);
        each(status, "backlog.oldest.age.seconds", "How long the oldest event has waited.", StatusGauges::oldestAge);
        eachSink(status, "sink.backlog.events", "Events that a sink has yet to get.", SinkStatus::backlog);
        eachSink(
                status,
                "sink.backlog.oldest.age.seconds",
                "How long the oldest of them has waited.",
                sink -> requireNonNullElse(sink.oldestAgeSeconds(), 0L));
        eachSink(status, "sink.paused", "1 while relay pause holds the sink.", sink -> sink.paused() ? 1 : 0);
        each(status, "dead.letters", "Events that are in dead letters.", PipelineStatus::deadLetters);
        each(status, "queue.size.bytes", "Size of the queue table.", PipelineStatus::queueBytes);
        each(status, "replication.lag.bytes", "WAL yet to reach staging.", PipelineStatus::replicationLagBytes);
        each(
                status,
                "replication.lag.seconds",
                "How far capture is behind its source.",
                PipelineStatus::replicationLagSeconds);
        each(status, "wal.held.bytes", "WAL that the slot holds on the primary.", PipelineStatus::walHeldBytes);
        each(status, "workers", "Live workers, in all processes.", StatusGauges::workers);
        limit(config, "max.wal.held.bytes", "The setting max_wal_held.", Pipeline::maxWalHeld);
        limit(
                config,
                "max.backlog.age.seconds",
                "The setting max_backlog_age.",
                pipeline -> pipeline.maxBacklogAge().toMillis() / 1e3);
        set("problems", "Problems at a stage.", status.pipelines().stream().flatMap(StatusGauges::problems));
    }

    private static @Nullable Long oldestAge(PipelineStatus pipeline) {
        return Long.valueOf(0).equals(pipeline.backlog()) ? Long.valueOf(0) : pipeline.oldestAgeSeconds();
    }

    private static @Nullable Integer workers(PipelineStatus pipeline) {
        return pipeline.backlog() == null ? null : pipeline.workers().size();
    }

    private static Stream<Row<?>> problems(PipelineStatus pipeline) {
        return pipeline.stages().stream()
                .flatMap(stage -> row(
                        Tags.of("pipeline", pipeline.name(), "stage", stage.id()),
                        stage.problems().size()));
    }

    private void each(Status status, String name, String help, Function<PipelineStatus, @Nullable Number> figure) {
        set(name, help, status.pipelines().stream().flatMap(one -> row(of(one.name()), figure.apply(one))));
    }

    private void eachSink(Status status, String name, String help, Function<SinkStatus, Number> figure) {
        set(
                name,
                help,
                status.pipelines().stream()
                        .flatMap(one -> one.sinks().stream()
                                .flatMap(sink -> row(of(one.name()).and("sink", sink.name()), figure.apply(sink)))));
    }

    private void limit(Config config, String name, String help, Function<Pipeline, Number> setting) {
        set(name, help, config.pipelines().stream().flatMap(one -> row(of(one.name()), setting.apply(one))));
    }

    private static Tags of(String pipeline) {
        return Tags.of("pipeline", pipeline);
    }

    private static Stream<Row<?>> row(Tags tags, @Nullable Number value) {
        return value == null ? Stream.empty() : Stream.of(Row.of(tags, value));
    }

    private void set(String name, String help, Stream<Row<?>> rows) {
        gauges.computeIfAbsent(
                        name,
                        first -> MultiGauge.builder("relay." + name)
                                .description(help)
                                .register(registry))
                .register(rows.toList(), true);
    }
}
