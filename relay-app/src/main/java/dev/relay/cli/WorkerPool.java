package dev.relay.cli;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.config.SinkConfig;
import dev.relay.delivery.BatchBudget;
import dev.relay.delivery.Meter;
import dev.relay.delivery.Route;
import dev.relay.delivery.Worker;
import dev.relay.event.EventStream;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.monitoring.Sweeper;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;
import dev.relay.source.mirror.Mirror;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.SpaceReclaimer;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The workers and captures of one {@code relay run}. */
final class WorkerPool {
    private static final Logger LOG = LoggerFactory.getLogger(WorkerPool.class);

    /** With the interruption that follows it, inside the 30 seconds that Kubernetes allows. */
    private static final Duration STOP_GRACE = Duration.ofSeconds(20);

    /** A failure that needs a person may still pass at once, as in the middle of a schema change. */
    private static final Duration STUCK_AFTER = Duration.ofSeconds(2);

    private record Stuck(Pipeline pipeline, String problem, long since) {}

    private final Map<Database, SpaceReclaimer> reclaimers = new ConcurrentHashMap<>();
    private final List<Runnable> starts = new ArrayList<>();
    private final List<Runnable> stops = new CopyOnWriteArrayList<>();
    private final Map<Object, Stuck> stuck = new ConcurrentHashMap<>();

    WorkerPool(List<Pipeline> pipelines, int workersEach, Stagings stagings, Function<Pipeline, Meter> meters) {
        String process = ManagementFactory.getRuntimeMXBean().getName();
        Map<Database, Heartbeat> heartbeats = new HashMap<>();
        BatchBudget budget = new BatchBudget(workersEach
                * pipelines.stream()
                        .mapToInt(pipeline -> pipeline.sinks().size())
                        .sum());
        for (Pipeline pipeline : pipelines) {
            Database staging = stagings.of(pipeline).stagingForWorkers();
            Heartbeat heartbeat = heartbeats.computeIfAbsent(staging, database -> new Heartbeat(database, process));
            SpaceReclaimer reclaimer = reclaimers.computeIfAbsent(staging, SpaceReclaimer::new);
            Source source = stagings.of(pipeline).sourceForWorkers(pipeline);
            Meter meter = meters.apply(pipeline);
            for (SinkConfig sink : pipeline.sinks()) {
                Function<EventStream, Destination> destination = stream -> Destination.of(sink, stream, staging);
                Route route = new Route(pipeline, sink, staging, source, destination, budget, meter);
                for (int count = 0; count < workersEach; count++) {
                    Worker worker = new Worker(route, heartbeat, observer(pipeline, meter, reclaimer));
                    starts.add(worker::start);
                    stops.add(() -> worker.stop(STOP_GRACE));
                }
                if (source instanceof Mirror mirror) {
                    starts.add(() -> new Sweeper(pipeline, sink, mirror, staging)
                            .start(heartbeat, observer(pipeline, meter, reclaimer)));
                }
            }
            starts.add(() -> stops.add(source.start(heartbeat, observer(pipeline, meter, reclaimer))));
        }
        LOG.info(
                "running {}, with {} for each sink",
                pipelines.stream().map(Pipeline::name).collect(joining(", ")),
                Quantities.counted(workersEach, "worker"));
    }

    /** Hears of one thread's failures. */
    private Consumer<Optional<Failure>> observer(Pipeline pipeline, Meter meter, SpaceReclaimer reclaimer) {
        Object thread = new Object();
        return failure -> {
            failure.ifPresent(meter::failed);
            failure.ifPresent(reclaimer::note);
            failure.filter(found -> found.kind() != Failure.Kind.UNAVAILABLE)
                    .ifPresentOrElse(
                            found -> stuck.putIfAbsent(thread, new Stuck(pipeline, found.text(), System.nanoTime())),
                            () -> stuck.remove(thread));
        };
    }

    /** Why the pipeline's workers need a person, if they do. */
    Optional<String> stuckOn(Pipeline pipeline) {
        return stuck.values().stream()
                .filter(found ->
                        found.pipeline().equals(pipeline) && System.nanoTime() - found.since() > STUCK_AFTER.toNanos())
                .min(Comparator.comparingLong(Stuck::since))
                .map(Stuck::problem);
    }

    void start() {
        starts.forEach(Runnable::run);
        reclaimers.values().forEach(SpaceReclaimer::start);
    }

    void stop() {
        LOG.info("stopping once the batches under way are delivered");
        ExecutorService stoppers = Executors.newCachedThreadPool(Threads.named("stop"));
        CompletableFuture.allOf(stops.stream()
                        .map(stop -> CompletableFuture.runAsync(stop, stoppers))
                        .toArray(CompletableFuture[]::new))
                .completeOnTimeout(null, STOP_GRACE.plusSeconds(5).toSeconds(), TimeUnit.SECONDS)
                .join();
    }
}
