package dev.relay.benchmark;

import dev.relay.sandbox.Ports;
import java.util.function.Supplier;

/** A sink catches up while the pipeline's other sink is down, and has the whole backlog still before it. */
final class SinkDown implements Scenario {
    private final Supplier<Results<Drain>> alone;
    private final Supplier<Results<Drain>> beside;

    SinkDown(Rig rig) {
        Backlog backlog = rig.backlog(rig.events, 10);
        alone = Trials.relayFromStaging(rig, backlog);
        beside = backlog.enter(
                Contender.RELAY,
                "from staging, another sink down",
                outbox -> Trials.relay(
                        rig.servers.kafka(),
                        prefix ->
                                RelayPipeline.withSecondSink(rig.servers, outbox, prefix, "127.0.0.1:" + Ports.free()),
                        Trials.fromStaging(rig, rig::payloads)));
    }

    @Override
    public void measure(Report report) {
        report.figure("Catching up", " events/s", Drain::rate, beside.get().titled("another sink down"), Target.NONE)
                .against(alone.get().titled("alone"), Target.atLeast(0.9));
    }
}
