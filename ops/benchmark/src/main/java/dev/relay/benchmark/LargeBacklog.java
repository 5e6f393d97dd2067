package dev.relay.benchmark;

import java.util.function.Supplier;

/** Catching up on ten times the usual backlog. */
final class LargeBacklog implements Scenario {
    private final Supplier<Results<Drain>> usual;
    private final Supplier<Results<Drain>> large;

    LargeBacklog(Rig rig) {
        usual = Trials.relayFromStaging(rig, rig.backlog(rig.events, 10));
        large = Trials.relayFromStaging(rig, rig.backlog(10 * rig.events, 10));
    }

    @Override
    public void measure(Report report) {
        String work = "Ten times the backlog";
        Results<Drain> peer = usual.get().titled("the usual backlog");
        report.figure(work, " events/s", Drain::rate, large.get(), Target.NONE).against(peer, Target.atLeast(0.8));
        report.figure(work + ": peak RSS", " MB", Drain::peakRssMegabytes, large.get(), Target.atMost(256))
                .against(peer, Target.NONE);
    }
}
