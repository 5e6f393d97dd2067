package dev.relay.faults;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.SmallDisk;
import dev.relay.sandbox.StalledWalSenders;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Faults that stop pipelines for longer than their limit, so that the health checkers have something to judge. */
final class Stalls {
    /** A pipeline with no worker must be unhealthy after this, whatever its {@code max_backlog_age}. */
    private static final Duration UNATTENDED = Duration.ofSeconds(30);

    private final Cluster cluster;
    private final Installation relay;
    private final List<Worker> workers;
    private final HealthWatch health;
    private final Probes probes;

    Stalls(Cluster cluster, Installation relay, List<Worker> workers, HealthWatch health, Probes probes) {
        this.cluster = cluster;
        this.relay = relay;
        this.workers = workers;
        this.health = health;
        this.probes = probes;
    }

    void stallCapture() {
        awaitFlow();
        StalledWalSenders senders = new StalledWalSenders(cluster.primary.server());
        try (senders) {
            awaitJudgement();
        }
    }

    /** Under {@code synchronized_standby_slots}, the primary then sends nothing to logical slots. */
    void stopStandby() {
        awaitFlow();
        cluster.primary.pair().standby().stop();
        awaitJudgement();
        cluster.primary.pair().standby().start();
    }

    /** Status is also asked with the default {@code max_backlog_age}, which is far off. */
    void killAllWorkers() {
        awaitFlow();
        workers.forEach(worker -> worker.process().kill());
        awaitStandstill(UNATTENDED.plus(HealthChecker.ALLOWANCE));
        health.judge(relay.status(Duration.ofMinutes(15)), UNATTENDED);
        awaitJudgement();
        workers.forEach(Worker::start);
    }

    /**
     * A queue reuses its space, so the brokers are cut off until it has had to grow. The pipelines must go on once
     * there is room again, before the restart that takes the small disk away.
     */
    void fillStagingDisk() {
        Postgres staging = cluster.staging.server();
        try (SmallDisk disk = new SmallDisk(staging)) {
            awaitFlow();
            int logged = staging.log().length();
            cluster.brokerLink.blackhole();
            disk.fill();
            Waiting.until("staging runs out of space", () -> {
                probes.burst();
                return staging.log().indexOf("No space left on device", logged) >= 0;
            });
            cluster.brokerLink.resume();
            Waiting.pause(HealthWatch.LIMIT.plus(HealthChecker.ALLOWANCE).multipliedBy(2));
            disk.enlarge();
            awaitFlow();
        }
    }

    private void awaitFlow() {
        probes.awaitFlow(() -> {});
    }

    /** Waits until a whole reading of status has fallen into the time past the limit. */
    private void awaitJudgement() {
        awaitStandstill(HealthWatch.LIMIT.plus(HealthChecker.ALLOWANCE));
        Instant answered = health.next().to();
        Waiting.until(
                "the topics have been seen again",
                () -> health.checkers().values().stream().allMatch(checker -> checker.hasObserved(answered)));
    }

    private void awaitStandstill(Duration length) {
        Waiting.until(
                "both topics have stood still",
                () -> health.checkers().values().stream()
                        .allMatch(checker -> checker.standstill().compareTo(length) > 0));
    }
}
