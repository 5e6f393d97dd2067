package dev.relay.faults;

import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Promotes the standbys of the primary and of staging, and notes what Relay made of it. */
final class Failovers {
    /** From a promotion that lost nothing until both pipelines flow again. */
    static final Duration LIMIT = Duration.ofSeconds(15);

    private static final String ANNOUNCEMENT = "the new primary never had";

    /**
     * A crash failover of the primary.
     *
     * @param lastRows the old primary's latest ledger rows, which include all that the new one never had
     * @param announced status said that Relay has delivered such rows
     */
    record Fork(Set<Row> lastRows, boolean announced) {}

    private final Cluster cluster;
    private final Ledger ledger;
    private final Installation relay;
    private final HealthWatch health;
    private final Probes probes;
    private final List<Duration> pauses = new CopyOnWriteArrayList<>();
    private final List<Fork> forks = new CopyOnWriteArrayList<>();
    private final AtomicInteger recoveries = new AtomicInteger();

    Failovers(Cluster cluster, Ledger ledger, Installation relay, HealthWatch health, Probes probes) {
        this.cluster = cluster;
        this.ledger = ledger;
        this.relay = relay;
        this.health = health;
        this.probes = probes;
    }

    /** The time is taken only if no other fault is under way. */
    void switchOver(PostgresService service, boolean alone) {
        prepare(service, alone);
        service.server().stop();
        service.promote();
        if (alone) {
            timeFlow();
        }
        service.rejoin();
    }

    /** The standby is cut off first, so that the crash loses commits for certain. */
    void failOver(PostgresService service, Duration lag) {
        prepare(service, true);
        service.pair().detachStandby();
        Waiting.pause(lag);
        boolean lagging = cluster.topology.lagging();
        if (lagging) {
            // Of what the standby lacks, some is on the topics, and some is only in staging. The writers may be
            // resting.
            probes.awaitFlow(this::requireNoGap);
            cluster.brokerLink.blackhole();
            Waiting.pause(lag);
            cluster.awaitCapture();
        }
        Set<Row> lastRows = Set.of();
        if (service == cluster.primary) {
            lastRows = ledger.crashAfterReadingWhatTheStandbyMayLack();
        } else {
            service.server().crash();
        }
        service.promote();
        Instant promoted = Instant.now();
        cluster.brokerLink.resume();
        health.checkers().values().forEach(HealthChecker::startOver);
        if (lagging) {
            recover(promoted);
        } else {
            timeFlow();
        }
        forks.add(new Fork(
                lastRows,
                health.since(promoted).stream()
                        .flatMap(reading -> reading.problems().stream())
                        .anyMatch(problem -> problem.startsWith(Ledger.TOPIC) && problem.contains(ANNOUNCEMENT))));
        service.rejoin();
    }

    private void prepare(PostgresService service, boolean alone) {
        if (alone) {
            probes.awaitFlow(this::requireNoGap);
        }
        service.pair().awaitStandby();
    }

    private void timeFlow() {
        Instant promoted = Instant.now();
        probes.awaitFlow(this::requireNoGap);
        Duration pause = Duration.between(promoted, Instant.now());
        pauses.add(pause);
        Run.say("flowing again %.1f s after the promotion".formatted(pause.toMillis() / 1000.0));
    }

    void requireNoGap() {
        if (!cluster.topology.lagging()) {
            health.requireNoGap();
        }
    }

    /** Both slots had confirmed what is now lost, so both pipelines must report a gap. Then it does as they say. */
    private void recover(Instant promoted) {
        Waiting.until(
                "both pipelines report the gap",
                () -> health.since(promoted).stream()
                        .anyMatch(reading -> reading.gaps().keySet().containsAll(Cluster.TOPICS)));
        Set<String> mended = new HashSet<>();
        for (HealthWatch.Reading reading = awaitNews(mended); !reading.isHealthy(); reading = awaitNews(mended)) {
            reading.gaps().forEach((pipeline, gap) -> {
                if (mended.add(pipeline)) {
                    Run.say(gap);
                    recoveries.incrementAndGet();
                    follow(follow(gap, "relay recover \\w+"), "relay backfill .*");
                    health.checkers().values().forEach(HealthChecker::startOver);
                }
            });
        }
    }

    private HealthWatch.Reading awaitNews(Set<String> mended) {
        Waiting.until("the remedies have made every pipeline healthy, or another has a gap", () -> {
            HealthWatch.Reading reading = health.next();
            return reading.isHealthy() || !mended.containsAll(reading.gaps().keySet());
        });
        return health.latest();
    }

    /** Runs the command that a text gives, if it has one, and returns its output. */
    private String follow(String text, String command) {
        Matcher printed = Pattern.compile(command).matcher(text);
        if (!printed.find()) {
            return "";
        }
        Run.say("$ " + printed.group());
        return relay.shell(printed.group());
    }

    List<Fork> forks() {
        return forks;
    }

    boolean wereQuick() {
        return pauses.stream().allMatch(pause -> pause.compareTo(LIMIT) <= 0);
    }

    @Override
    public String toString() {
        return "%d gaps reported and recovered. Of %d timed promotions, the slowest flowed again after %.1f s (the limit is %d s)."
                .formatted(
                        recoveries.get(),
                        pauses.size(),
                        pauses.stream().mapToLong(Duration::toMillis).max().orElse(0) / 1000.0,
                        LIMIT.toSeconds());
    }
}
