package dev.relay.cli;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.delivery.BatchBudget;
import dev.relay.delivery.Meter;
import dev.relay.delivery.Route;
import dev.relay.delivery.Worker;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.monitoring.Sweeper;
import dev.relay.postgres.Database;
import dev.relay.source.Source;
import dev.relay.source.mirror.Mirror;
import dev.relay.staging.Presence;
import dev.relay.staging.SpaceReclaimer;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The workers and captures of one {@code relay run}. */
final class Crew {
    private static final Logger LOG = LoggerFactory.getLogger(Crew.class);

    /** With the interruption that follows it, inside the 30 seconds that Kubernetes allows. */
    private static final Duration STOP_GRACE = Duration.ofSeconds(20);

    /** A failure that needs a person may still pass at once, as in the middle of a schema change. */
    private static final Duration STUCK_AFTER = Duration.ofSeconds(2);

    private record Stuck(String problem, long since) {}

    private final Presence presence;
    private final SpaceReclaimer reclaimer;
    private final List<Worker> workers = new ArrayList<>();
    private final List<Route> routes = new ArrayList<>();
    private final List<Runnable> stops = new CopyOnWriteArrayList<>();
    private final Map<String, Stuck> stuck = new ConcurrentHashMap<>();

    Crew(List<Pipeline> pipelines, int workersEach, Servers servers, Function<Pipeline, Meter> meters) {
        Database staging = servers.stagingForWorkers();
        this.presence =
                new Presence(staging, ManagementFactory.getRuntimeMXBean().getName());
        this.reclaimer = new SpaceReclaimer(staging);
        BatchBudget budget = new BatchBudget(pipelines.size() * workersEach);
        for (Pipeline pipeline : pipelines) {
            Source source = servers.sourceForWorkers(pipeline);
            Route route = new Route(pipeline, staging, source, new Sinks(staging), budget, meters.apply(pipeline));
            routes.add(route);
            for (int count = 0; count < workersEach; count++) {
                Worker worker = new Worker(route, presence, failure -> note(route, failure));
                workers.add(worker);
                stops.add(() -> worker.stop(STOP_GRACE));
            }
        }
        LOG.info(
                "running {}, with {} each",
                pipelines.stream().map(Pipeline::name).collect(joining(", ")),
                Quantities.counted(workersEach, "worker"));
    }

    private void note(Route route, Optional<Failure> failure) {
        String pipeline = route.pipeline().name();
        failure.ifPresent(route.meter()::failed);
        failure.ifPresent(reclaimer::note);
        failure.filter(found -> found.kind() != Failure.Kind.UNAVAILABLE)
                .ifPresentOrElse(
                        found -> stuck.putIfAbsent(pipeline, new Stuck(found.text(), System.nanoTime())),
                        () -> stuck.remove(pipeline));
    }

    /** Why the pipeline's workers need a person, if they do. */
    Optional<String> stuckOn(Pipeline pipeline) {
        return Optional.ofNullable(stuck.get(pipeline.name()))
                .filter(found -> System.nanoTime() - found.since() > STUCK_AFTER.toNanos())
                .map(Stuck::problem);
    }

    void start() {
        workers.forEach(Worker::start);
        reclaimer.start();
        for (Route route : routes) {
            stops.add(route.source().start(presence, failure -> note(route, failure)));
            if (route.source() instanceof Mirror mirror) {
                new Sweeper(route.pipeline(), mirror, route.staging(), route.destinations())
                        .start(presence, failure -> note(route, failure));
            }
        }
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
