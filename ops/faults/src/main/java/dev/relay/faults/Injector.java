package dev.relay.faults;

import dev.relay.sandbox.KafkaCluster;
import dev.relay.sandbox.Server;
import dev.relay.sandbox.StalledWalWriter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/** Inflicts faults and heals them. Two faults on one target take turns; all others may overlap. */
final class Injector {
    private static final Duration PAST_THE_LEASE = Duration.ofSeconds(21);

    /** Time for a successor to deliver newer events of the keys that the absent worker still has in hand. */
    private static final Duration HEAD_START = Duration.ofSeconds(2);

    /** A new apply worker is held at login for a second. */
    private static final Duration APPLY_WORKER_RESTART = Duration.ofSeconds(2);

    private final Cluster cluster;
    private final Ledger ledger;
    private final List<Worker> workers;
    private final Optional<Mirrors> mirrors;
    private final Failovers failovers;
    private final Stalls stalls;
    private final List<Link> sinkLinks;
    private final List<Link> replicationLinks;
    private final Map<Object, Object> turns = new ConcurrentHashMap<>();

    Injector(
            Cluster cluster,
            Ledger ledger,
            List<Worker> workers,
            Optional<Mirrors> mirrors,
            Link otherSinks,
            Failovers failovers,
            Stalls stalls) {
        this.mirrors = mirrors;
        this.failovers = failovers;
        this.stalls = stalls;
        this.sinkLinks = Stream.concat(
                        Stream.of(cluster.brokerLink, otherSinks),
                        mirrors.stream().map(found -> found.link))
                .toList();
        this.replicationLinks = List.of(cluster.subscriptionLink, cluster.stockLink);
        this.cluster = cluster;
        this.ledger = ledger;
        this.workers = workers;
    }

    /** Returns once the fault is healed. */
    void inflict(Fault fault, boolean onlyFault) {
        Waiting.pause(fault.delay());
        action(fault.kind(), workers.get(fault.worker()), fault.length(), onlyFault)
                .run();
    }

    private Runnable action(Fault.Kind kind, Worker worker, Duration length, boolean onlyFault) {
        return switch (kind) {
            case KILL -> outage(worker, () -> worker.process().kill(), length, worker::start);
            case TERMINATE -> alone(worker, () -> terminateAndRestart(worker, length));
            case PAUSE ->
                outage(
                        worker,
                        () -> worker.process().freeze(),
                        length,
                        () -> worker.process().thaw());
            case CRASH_STAGING -> crash(cluster.staging, cluster.staging::server, length);
            case STALL_WAL_WRITER -> alone(cluster.staging, () -> crashWithStalledWalWriter(length));
            case CRASH_PRIMARY -> crash(cluster.primary, cluster.primary::server, length);
            case CRASH_BROKER -> crashLeader(new TopicPartition(Ledger.TOPIC, 0), length);
            case CUT_STAGING -> worker.stagingLink::cut;
            case CUT_PRIMARY -> cluster.primaryLink::cut;
            case CUT_REPLICATION -> () -> replicationLinks.forEach(Link::cut);
            case CUT_BROKER -> () -> sinkLinks.forEach(Link::cut);
            case BLACKHOLE_STAGING -> blackhole(worker.stagingLink, length);
            case BLACKHOLE_PRIMARY -> blackhole(cluster.primaryLink, length);
            case BLACKHOLE_REPLICATION -> blackhole(replicationLinks, length);
            case BLACKHOLE_BROKER -> blackhole(sinkLinks, length);
            case ADD_COLUMN -> alone(cluster.primary, ledger::addColumn);
            case RENAME_COLUMN -> alone(cluster.primary, ledger::renameColumn);
            case RETYPE_COLUMN -> alone(cluster.primary, ledger::retypeColumn);
            case DROP_COLUMN -> alone(cluster.primary, ledger::dropColumn);
            case WIDEN_AMOUNT -> alone(cluster.primary, ledger::widenAmount);
            case FREEZE_MID_SEND ->
                pastTheLease(
                        worker,
                        () -> freezeMidSend(worker),
                        () -> worker.process().thaw());
            case FREEZE ->
                pastTheLease(
                        worker,
                        () -> worker.process().freeze(),
                        () -> worker.process().thaw());
            case ISOLATE -> pastTheLease(worker, worker.stagingLink::blackhole, worker.stagingLink::resume);
            case MOVE_LEADERS -> alone(cluster.kafka, cluster.kafka::moveLeaders);
            case CRASH_COORDINATOR -> crashLeader(KafkaCluster.TRANSACTIONS, length);
            case MONGODB_STEP_DOWN -> mirrors.orElseThrow().replicaSet()::stepDown;
            case CRASH_MONGODB -> mirrors.orElseThrow().replicaSet()::crashPrimary;
            case STALL_CAPTURE -> stalls::stallCapture;
            case KILL_ALL -> stalls::killAllWorkers;
            case STOP_STANDBY -> stalls::stopStandby;
            case FULL_DISK -> stalls::fillStagingDisk;
            case SWITCH_PRIMARY -> alone(cluster.primary, () -> failovers.switchOver(cluster.primary, onlyFault));
            case SWITCH_STAGING -> alone(cluster.staging, () -> failovers.switchOver(cluster.staging, onlyFault));
            case FAIL_OVER_PRIMARY -> () -> failovers.failOver(cluster.primary, length);
            case FAIL_OVER_STAGING -> () -> failovers.failOver(cluster.staging, length);
        };
    }

    /** Rows are applied but not flushed, and a new apply worker gets the time to confirm them before staging crashes. */
    private void crashWithStalledWalWriter(Duration length) {
        StalledWalWriter writer = new StalledWalWriter(cluster.staging.server());
        Waiting.pause(length);
        replicationLinks.forEach(Link::cut);
        Waiting.pause(APPLY_WORKER_RESTART);
        writer.crashServer();
        cluster.staging.server().start();
    }

    private static void terminateAndRestart(Worker worker, Duration length) {
        worker.awaitRunning();
        Waiting.pause(length);
        worker.terminate();
        worker.start();
    }

    /** The worker's batch is swallowed on its way to the broker, so its producer sends it again on waking. */
    private void freezeMidSend(Worker worker) {
        Link link = cluster.brokerLink;
        Runnable freezeAndSwallow = () -> {
            worker.process().freeze();
            link.cut();
            link.resume();
        };
        outage(link, link::blackhole, Duration.ofSeconds(1), freezeAndSwallow).run();
    }

    private static Runnable pastTheLease(Worker worker, Runnable silence, Runnable wake) {
        return () -> {
            silence.run();
            Waiting.pause(PAST_THE_LEASE);
            Waiting.until("a silent worker's lanes move", () -> hasLostItsLanes(worker));
            Waiting.pause(HEAD_START);
            wake.run();
        };
    }

    private static boolean hasLostItsLanes(Worker worker) {
        try {
            return worker.lanes() == 0;
        } catch (SQLException stagingIsDown) {
            return false;
        }
    }

    private Runnable crashLeader(TopicPartition partition, Duration length) {
        return crash(cluster.kafka, () -> cluster.kafka.leaderOf(partition), length);
    }

    /** The server is chosen when its service's turn has come, since the fault before may have moved the role. */
    private Runnable crash(Object service, Supplier<Server> choice, Duration length) {
        return alone(service, () -> {
            Server server = choice.get();
            server.crash();
            Waiting.pause(length);
            server.start();
        });
    }

    private Runnable blackhole(List<Link> links, Duration length) {
        return () -> links.stream()
                .map(link -> Waiting.inBackground(blackhole(link, length)))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private Runnable blackhole(Link link, Duration length) {
        return outage(link, link::blackhole, length.multipliedBy(2), link::resume);
    }

    private Runnable outage(Object target, Runnable begin, Duration length, Runnable end) {
        return alone(target, () -> {
            begin.run();
            Waiting.pause(length);
            end.run();
        });
    }

    /** Not the target's own monitor, which a proxy needs for forwarding. */
    private Runnable alone(Object target, Runnable fault) {
        return () -> {
            synchronized (turns.computeIfAbsent(target, key -> new Object())) {
                fault.run();
            }
        };
    }
}
