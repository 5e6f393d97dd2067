package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What Relay costs when it has delivered a few events and nothing more comes. */
final class Idle implements Scenario {
    private static final int EVENTS = 1_000;
    private static final Duration PERIOD = Duration.ofSeconds(10);

    private record Period(double cpuPercent, double stagingPercent, double primaryWal, double stagingWal) {}

    private final Rig rig;

    Idle(Rig rig) {
        this.rig = rig;
    }

    @Override
    public void measure(Report report) {
        if (!rig.includes(Contender.RELAY)) {
            return;
        }
        Report.progress("Relay, idle");
        Results<Period> relay = new Results<>(Contender.RELAY, watch());
        report.figure("Idle: process CPU", "% of a core", Period::cpuPercent, relay, Target.atMost(2));
        report.figure("Idle: staging's CPU", "% of a core", Period::stagingPercent, relay, Target.NONE);
        report.figure("Idle: all WAL on the primary", " bytes/s", Period::primaryWal, relay, Target.NONE);
        report.figure("Idle: all WAL on staging, leases included", " bytes/s", Period::stagingWal, relay, Target.NONE);
    }

    private List<Period> watch() {
        try (Outbox outbox = rig.newOutbox();
                Topic topic = new Topic(rig.servers.kafka());
                RelayPipeline relay = RelayPipeline.router(rig.servers, outbox, topic.prefix());
                ChildProcess process = relay.start()) {
            outbox.load(EVENTS, 10);
            rig.payloads(EVENTS).readAll(topic);
            // The first period lets the compiler and the polling settle.
            period(process, outbox.database, relay.subscription.staging);
            List<Period> periods = Stream.generate(() -> period(process, outbox.database, relay.subscription.staging))
                    .limit(rig.runs)
                    .toList();
            rig.stop(process);
            return periods;
        }
    }

    private static Period period(ChildProcess process, Database primary, Database staging) {
        long primaryBefore = primary.walBytes();
        long stagingBefore = staging.walBytes();
        Duration stagingCpu = Usage.cpuWithChildren(staging.serverPid());
        double load = Usage.load(process, PERIOD);
        double seconds = (double) PERIOD.toSeconds();
        return new Period(
                100 * load,
                100.0
                        * Usage.cpuWithChildren(staging.serverPid())
                                .minus(stagingCpu)
                                .toNanos()
                        / PERIOD.toNanos(),
                (primary.walBytes() - primaryBefore) / seconds,
                (staging.walBytes() - stagingBefore) / seconds);
    }
}
