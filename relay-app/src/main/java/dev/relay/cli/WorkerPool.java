package dev.relay.cli;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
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
import dev.relay.staging.QueueWatch;
import dev.relay.staging.SpaceReclaimer;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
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

    /** What the pipelines of one staging share. */
    private record Shared(Heartbeat heartbeat, SpaceReclaimer reclaimer, QueueWatch watch) {}

    /** One pipeline's threads. */
    private record Running(Pipeline pipeline, Servers servers, List<Runnable> stops) {}

    private final String process = ManagementFactory.getRuntimeMXBean().getName();
    private final int workersEach;
    private final BatchBudget budget;
    private final Function<Pipeline, Meter> meters;
    private final Map<Servers, Shared> shared = new HashMap<>();
    private final Map<String, Running> running = new LinkedHashMap<>();
    private final Map<Object, Stuck> stuck = new ConcurrentHashMap<>();

    /** Those that are being stopped, which the end of the process must wait for too. */
    private final Set<CompletableFuture<Void>> stopping = ConcurrentHashMap.newKeySet();

    private boolean ended;

    /** Memory is shared out for so many sinks from the start. */
    WorkerPool(int workersEach, int sinks, Function<Pipeline, Meter> meters) {
        this.workersEach = workersEach;
        this.budget = new BatchBudget(workersEach * Math.max(1, sinks));
        this.meters = meters;
    }

    /** Starts a pipeline. If one of that name runs, it is stopped afterwards, so that its lanes find workers at once. */
    synchronized void start(Pipeline pipeline, Stagings stagings) {
        if (ended) {
            return;
        }
        int otherSinks = pipelines().stream()
                .filter(other -> !other.name().equals(pipeline.name()))
                .mapToInt(other -> other.sinks().size())
                .sum();
        budget.growTo(workersEach * (otherSinks + pipeline.sinks().size()));
        Servers servers = stagings.of(pipeline);
        Database staging = servers.stagingForWorkers();
        Shared own = shared.computeIfAbsent(
                servers,
                first -> new Shared(
                        new Heartbeat(staging, process),
                        new SpaceReclaimer(staging).started(),
                        new QueueWatch(staging).started()));
        Source source = servers.sourceForWorkers(pipeline);
        Meter meter = meters.apply(pipeline);
        Supplier<Consumer<Optional<Failure>>> observers = () -> observer(pipeline, meter, own.reclaimer());
        List<Runnable> stops = new ArrayList<>();
        for (SinkConfig sink : pipeline.sinks()) {
            Function<EventStream, Destination> destination = stream -> Destination.of(sink, stream, staging);
            Route route = new Route(pipeline, sink, staging, source, destination, budget, meter);
            for (int count = 0; count < workersEach; count++) {
                Worker worker = new Worker(route, own.heartbeat(), own.watch(), observers.get());
                worker.start();
                stops.add(() -> worker.stop(STOP_GRACE));
            }
            if (source instanceof Mirror mirror) {
                stops.add(new Sweeper(pipeline, sink, mirror, staging).start(own.heartbeat(), observers.get()));
            }
        }
        stops.add(source.start(own.heartbeat(), observers.get()));
        stops.add(stagings.recorder(pipeline, own.heartbeat()).start());
        Optional.ofNullable(running.put(pipeline.name(), new Running(pipeline, servers, stops)))
                .ifPresent(replaced -> stop(replaced, leftForSuccessor -> {}));
    }

    synchronized List<Pipeline> pipelines() {
        return running.values().stream().map(Running::pipeline).toList();
    }

    synchronized Optional<Pipeline> find(String name) {
        return Optional.ofNullable(running.get(name)).map(Running::pipeline);
    }

    /** Whether it runs with exactly these settings and connections. */
    synchronized boolean runs(Pipeline pipeline, Stagings stagings) {
        Running found = running.get(pipeline.name());
        return found != null
                && found.pipeline().equals(pipeline)
                && found.servers().equals(stagings.of(pipeline));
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

    /** Returns at once, while the batches under way are still delivered. */
    synchronized void stop(String name) {
        Optional.ofNullable(running.remove(name))
                .ifPresent(pipeline -> stop(pipeline, failure -> LOG.warn("{}: {}", name, failure.text())));
    }

    private void stop(Running pipeline, Consumer<Failure> onFailure) {
        CompletableFuture<Void> stopped = CompletableFuture.allOf(pipeline.stops().stream()
                .map(stop -> CompletableFuture.runAsync(stop, work -> Threads.start("stop", work))
                        .exceptionally(thrown -> {
                            onFailure.accept(Failure.of(thrown));
                            return null;
                        }))
                .toArray(CompletableFuture[]::new));
        stopping.removeIf(CompletableFuture::isDone);
        stopping.add(stopped);
        if (running.values().stream().noneMatch(other -> other.servers().equals(pipeline.servers()))) {
            Shared unused = requireNonNull(shared.remove(pipeline.servers()));
            // The heartbeat keeps the leases of this staging's other pipelines too, until they have stopped.
            stopping.add(allStopped().thenRun(() -> {
                unused.reclaimer().stop();
                unused.watch().stop();
                unused.heartbeat().close();
            }));
        }
    }

    private CompletableFuture<Void> allStopped() {
        return CompletableFuture.allOf(stopping.toArray(CompletableFuture[]::new));
    }

    synchronized void stop() {
        LOG.info("stopping once the batches under way are delivered");
        ended = true;
        List.copyOf(running.keySet()).forEach(this::stop);
        allStopped()
                .completeOnTimeout(null, STOP_GRACE.plusSeconds(5).toSeconds(), TimeUnit.SECONDS)
                .join();
    }
}
