package dev.relay.http;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.relay.config.Pipeline;
import dev.relay.delivery.Meter;
import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Counts what this process does for one pipeline. Each series starts at zero, so that its first rise is seen. */
final class PipelineMeter implements Meter {
    private static final Duration[] BUCKETS = LongStream.of(
                    1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 15_000, 60_000, 300_000, 900_000,
                    3_600_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private record SinkMeters(Counter events, Counter bytes, Counter deadLetters, Timer writes) {}

    private final MeterRegistry registry;
    private final Tags tags;
    private final Map<String, SinkMeters> sinks = new HashMap<>();
    private final Timer enrichment;
    private final Timer latency;

    PipelineMeter(MeterRegistry registry, Pipeline pipeline) {
        this.registry = registry;
        this.tags = Tags.of("pipeline", pipeline.name());
        this.enrichment = timer("relay.enrichment", "Time to enrich a batch.", tags);
        this.latency = timer("relay.latency", "Time from staging to a sink, of a batch's oldest event.", tags);
        for (String sink : pipeline.sinkNames()) {
            Tags ofSink = tags.and("sink", sink);
            sinks.put(
                    sink,
                    new SinkMeters(
                            counter("relay.events", "Events that a sink has taken.", ofSink),
                            counter("relay.bytes", "Bytes of the staged rows of those events.", ofSink),
                            counter("relay.dead.lettered", "Events that went to dead letters.", ofSink),
                            timer("relay.sink.write", "Time to write a batch to a sink.", ofSink)));
            retries(Stage.sink(sink));
        }
        Stream.of(Stage.SOURCE, Stage.WORKERS, Stage.ENRICHMENT).forEach(this::retries);
    }

    private Counter retries(Stage stage) {
        return counter("relay.retries", "Steps that failed, and were tried again.", tags.and("stage", stage.id()));
    }

    private Counter counter(String name, String help, Tags labels) {
        return Counter.builder(name).description(help).tags(labels).register(registry);
    }

    private Timer timer(String name, String help, Tags labels) {
        return Timer.builder(name)
                .description(help)
                .tags(labels)
                .serviceLevelObjectives(BUCKETS)
                .register(registry);
    }

    @Override
    public void settled(String sink, int written, long bytes, int deadLetters, long nanos) {
        SinkMeters meters = requireNonNull(sinks.get(sink));
        meters.events().increment(written);
        meters.bytes().increment((double) bytes);
        meters.deadLetters().increment(deadLetters);
        if (written > 0) {
            meters.writes().record(nanos, NANOSECONDS);
        }
    }

    @Override
    public void enriched(long nanos) {
        enrichment.record(nanos, NANOSECONDS);
    }

    @Override
    public boolean wantsLatency() {
        return true;
    }

    @Override
    public void delivered(Duration taken) {
        latency.record(taken);
    }

    @Override
    public void failed(Failure failure) {
        retries(failure.stage()).increment();
    }
}
