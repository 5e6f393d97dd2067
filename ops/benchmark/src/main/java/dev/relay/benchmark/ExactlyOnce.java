package dev.relay.benchmark;

import java.util.function.Supplier;

/** Relay with {@code exactly_once}, against Relay without it. */
final class ExactlyOnce implements Scenario {
    private static final String WITH = "with exactly_once";
    private static final String WITHOUT = "without";

    private final Rig rig;
    private final Supplier<Results<Drain>> with;
    private final Supplier<Results<Drain>> without;

    ExactlyOnce(Rig rig) {
        this.rig = rig;
        Backlog backlog = rig.backlog(rig.events, 10);
        without = Trials.relayFromStaging(rig, backlog);
        with = backlog.enter(
                Contender.RELAY,
                "from staging, " + WITH,
                outbox -> Trials.relay(
                        rig.servers.kafka(),
                        prefix -> RelayPipeline.exactlyOnce(rig.servers, outbox, prefix),
                        Trials.fromStaging(rig, rig::payloads)));
    }

    @Override
    public void measure(Report report) {
        report.figure(
                        "Exactly once: catching up",
                        " events/s",
                        Drain::rate,
                        with.get().titled(WITH),
                        Target.NONE)
                .against(without.get().titled(WITHOUT), Target.atLeast(0.85));
        report.figure(
                        "Exactly once: whole machine's CPU per event",
                        " us",
                        Drain::machineMicrosPerEvent,
                        with.get().titled(WITH),
                        Target.NONE)
                .against(without.get().titled(WITHOUT), Target.NONE);

        Latency latency = new Latency(rig);
        Results<Samples> usual = latency.busy((outbox, prefix) -> RelayPipeline.router(rig.servers, outbox, prefix));
        Results<Samples> once =
                latency.busy((outbox, prefix) -> RelayPipeline.exactlyOnce(rig.servers, outbox, prefix));
        report.figure("Exactly once: p50 at 1,000 events/s", " ms", Samples::median, once.titled(WITH), Target.NONE)
                .against(usual.titled(WITHOUT), Target.atMost(1.5));
    }
}
