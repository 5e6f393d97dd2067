package dev.relay.benchmark;

import java.util.function.Supplier;

/** After an outage of the sink, Relay's backlog is in staging and Debezium's is in its slot. */
final class CatchUp implements Scenario {
    private final Supplier<Results<Drain>> relay;
    private final Supplier<Results<Drain>> debezium;

    CatchUp(Rig rig) {
        Backlog backlog = rig.backlog(rig.events, 10);
        debezium = Trials.debezium(rig, backlog);
        relay = Trials.relayFromStaging(rig, backlog);
    }

    @Override
    public void measure(Report report) {
        report.figure("Catching up", " events/s", Drain::rate, relay.get(), Target.NONE)
                .against(debezium.get(), Target.atLeast(4));
        report.costs("Catching up", relay.get(), debezium.get());
    }
}
