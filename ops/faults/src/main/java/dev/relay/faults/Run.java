package dev.relay.faults;

import static java.util.Objects.requireNonNull;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;

import dev.relay.sandbox.ProxiedKafka;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One torture run, from starting the servers to the checker's counts. Whatever else goes wrong is thrown. */
final class Run {
    /** What must reach the topic between two rounds, so that faults hit a relay that is at work. */
    private static final int RECORDS_BETWEEN_ROUNDS = 500;

    private static final String STOCK_IN_KAFKA = "stock in Kafka";

    /** {@code judged} counts the readings of status from times when a pipeline had stood still past its limit. */
    record Outcome(
            LedgerAudit.Outcome ledger, long rolledBack, Map<String, Tally> mirrors, long judged, Failovers failovers) {
        long duplicatesInKafka() {
            return ledger.tally().count(Finding.DUPLICATE)
                    + requireNonNull(mirrors.get(STOCK_IN_KAFKA)).count(Finding.DUPLICATE);
        }
    }

    private final Cluster cluster;
    private final Ledger ledger;
    private final Stock stock;
    private final Writers writers;
    private final Optional<Mirrors> mirrors;
    private final OtherSinks others;
    private final Installation relay;
    private final List<Worker> workers;
    private final HealthWatch health;
    private final Probes probes;
    private final Failovers failovers;
    private final long seed;

    Run(
            Topology topology,
            long seed,
            boolean orderedIds,
            boolean exactlyOnce,
            Set<SinkType> sinks,
            @Nullable Safeguard without) {
        this.seed = seed;
        cluster = new Cluster(topology, seed % 2 == 0);
        ledger = new Ledger(cluster.primary, orderedIds);
        stock = new Stock(cluster.primary);
        writers = new Writers(cluster.primary);
        mirrors = topology.mongodb() ? Optional.of(new Mirrors(cluster)) : Optional.empty();
        others = OtherSinks.beside(cluster, sinks);
        relay = new Installation(
                cluster,
                others.configuration(SinkServer::mirrorSink)
                        + mirrors.map(Mirrors::configuration).orElse(""),
                exactlyOnce);
        relay.append(others.configuration(SinkServer::ledgerSink));
        if (without != null) {
            without.removeFrom(relay);
        }
        relay.shell("relay setup");
        if (without != null) {
            without.removeFrom(cluster.staging.server());
        }
        workers = IntStream.range(0, Worker.COUNT)
                .mapToObj(index -> new Worker(relay, cluster.staging, index % 2 == 0))
                .toList();
        health = new HealthWatch(
                cluster, relay, Map.of(Ledger.TOPIC, writers::committed, Stock.TOPIC, stock::committed));
        probes = new Probes(cluster);
        failovers = new Failovers(cluster, ledger, relay, health, probes);
    }

    Outcome perform(Plan plan, long events, double eventsPerSecond) {
        workers.forEach(worker -> Waiting.until("every worker has lanes", () -> worker.lanes() > 0));
        awaitEmptyQueues();
        probes.awaitFlow(() -> {});
        mirrors.ifPresent(Mirrors::startReading);
        writers.start(seed, eventsPerSecond);
        Runnable stopStock = stock.write(seed, Duration.ofMillis(cluster.topology.replicated() ? 700 : 150));
        inflict(plan, events);
        stopStock.run();
        Instant healedAt = Instant.now();
        awaitProgress();
        writers.finish(events);
        say("draining");
        drain();
        say("checking");
        return check(healedAt);
    }

    private void inflict(Plan plan, long events) {
        Injector injector = new Injector(
                cluster,
                ledger,
                workers,
                mirrors,
                others.link(),
                failovers,
                new Stalls(cluster, relay, workers, health, probes));
        CompletableFuture<Void> longFault = CompletableFuture.completedFuture(null);
        int done = 0;
        for (List<Fault> round : plan.rounds()) {
            if (round.stream().map(Fault::kind).anyMatch(kind -> kind.outlastsLease() || kind.isMajor())) {
                longFault.join();
            }
            // Rounds that heal quickly must not use up the faults while events remain to be written.
            do {
                awaitProgress();
            } while (writers.committed() < events * done / plan.faults().size());
            done += round.size();
            say("%3d/%d faults, %,9d written, %,9d on the topic: %s"
                    .formatted(
                            done,
                            plan.faults().size(),
                            writers.committed(),
                            cluster.topicEnd(Ledger.TOPIC, READ_UNCOMMITTED),
                            round.stream().map(Fault::kind).toList()));
            List<CompletableFuture<Void>> shortFaults = new ArrayList<>();
            for (Fault fault : round) {
                CompletableFuture<Void> inflicted =
                        Waiting.inBackground(() -> injector.inflict(fault, round.size() == 1));
                if (fault.kind().outlastsLease()) {
                    longFault = inflicted;
                } else {
                    shortFaults.add(inflicted);
                }
            }
            shortFaults.forEach(CompletableFuture::join);
        }
        longFault.join();
    }

    /** Uncommitted offsets, because a frozen worker's open transaction hides the others' work until it is fenced. */
    private void awaitProgress() {
        long goal = cluster.topicEnd(Ledger.TOPIC, READ_UNCOMMITTED) + RECORDS_BETWEEN_ROUNDS;
        Waiting.until("delivery goes on", () -> {
            writers.requireWriting();
            workers.forEach(Worker::process);
            failovers.requireNoGap();
            return cluster.topicEnd(Ledger.TOPIC, READ_UNCOMMITTED) >= goal;
        });
    }

    /** The workers that lived through the faults do it: a fresh one could make up for one that is stuck. */
    private void drain() {
        cluster.awaitCapture();
        awaitEmptyQueues();
        mirrors.ifPresent(Mirrors::awaitWarehouse);
        workers.forEach(worker -> Waiting.until("every worker has lanes again", () -> worker.lanes() > 0));
        Waiting.until("relay status is healthy, with no dead letters", this::isHealthy);
        health.close();
        workers.forEach(Worker::terminate);
        Waiting.until(
                "no transaction is open on the topic",
                () -> Cluster.TOPICS.stream()
                        .allMatch(topic ->
                                cluster.topicEnd(topic, READ_COMMITTED) == cluster.topicEnd(topic, READ_UNCOMMITTED)));
    }

    private void awaitEmptyQueues() {
        String queued =
                "select (select sum(events) from relay.backlog) + (select count(*) from relay.copies where not finished)";
        Waiting.until("the queues are empty", () -> cluster.staging.ask(queued) == 0);
    }

    private boolean isHealthy() {
        HealthWatch.Reading reading = health.next();
        failovers.requireNoGap();
        if (!reading.isHealthy()) {
            say("not healthy: " + reading.problems());
        }
        return reading.isHealthy();
    }

    private Outcome check(Instant healedAt) {
        LedgerAudit.Outcome audit = LedgerAudit.of(cluster.tail(Ledger.TOPIC), ledger, failovers.forks(), healedAt);
        Tally stockInKafka = stock.check(cluster.tail(Stock.TOPIC), cluster.topology.lagging());
        health.checkers()
                .forEach((name, checker) -> checker.finish(name.equals(Stock.TOPIC) ? stockInKafka : audit.tally()));
        Map<String, Tally> mirrored = new TreeMap<>(mirrors.map(Mirrors::check).orElse(Map.of()));
        mirrored.putAll(others.check(new PostgresTables(cluster.primary.server(), Cluster.DATABASE), ledger));
        mirrored.put(STOCK_IN_KAFKA, stockInKafka);
        long judged = health.checkers().values().stream()
                .mapToLong(checker -> checker.overdue().size())
                .sum();
        return new Outcome(audit, writers.rolledBack(), mirrored, judged, failovers);
    }

    void saveLogs(Path directory) {
        Map<String, String> logs = new HashMap<>(
                Map.of("primary", cluster.primary.log(), "staging", cluster.staging.log(), "status", health.log()));
        List<ProxiedKafka> brokers = cluster.kafka.members();
        IntStream.range(0, brokers.size())
                .forEach(index ->
                        logs.put("broker-" + index, brokers.get(index).broker().log()));
        IntStream.range(0, workers.size())
                .forEach(index -> logs.put("relay-" + index, workers.get(index).log()));
        Unchecked.run(() -> Files.createDirectories(directory));
        logs.forEach((name, log) -> Unchecked.run(() -> Files.writeString(directory.resolve(name + ".log"), log)));
    }

    /** With the time of day, by which the logs can be matched. */
    static void say(String progress) {
        System.err.printf("%tT %s%n", LocalTime.now(ZoneId.systemDefault()), progress);
    }
}
