package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** What it costs staging when 1, 4 and 16 workers drain a backlog. Workers of one process share no reads. */
record Fleet(Rig rig) implements Scenario {
    /** Staging's CPU in microseconds an event, while the subscription filled the queue and while workers drained it. */
    private record Cost(double filling, double draining) {}

    @Override
    public void measure(Report report) {
        Backlog backlog = new Backlog(rig, rig.events, 10);
        Supplier<Results<Cost>> one = enter(backlog, 1);
        Supplier<Results<Cost>> four = enter(backlog, 4);
        Results<Cost> sixteen = enter(backlog, 16).get();

        report.figure("Staging's CPU per event, draining", " us", Cost::draining, sixteen, Target.NONE)
                .against(one.get(), Target.atMost(1.5))
                .beside(four.get());
        report.figure(
                        "The same with replication",
                        " us",
                        cost -> cost.filling() + cost.draining(),
                        sixteen,
                        Target.NONE)
                .against(one.get(), Target.NONE)
                .beside(four.get());
    }

    private Supplier<Results<Cost>> enter(Backlog backlog, int workers) {
        List<Cost> costs = new ArrayList<>();
        String title = "--workers " + workers;
        Supplier<Results<Drain>> drains = Trials.router(rig, backlog, title, (relay, topic, rows) -> {
            long server = relay.subscription.staging.serverPid();
            Duration atStart = Usage.cpuWithChildren(server);
            relay.subscription.stage(rows.lastLsn());
            rig.servers.checkpoint();
            Duration staged = Usage.cpuWithChildren(server);
            ChildProcess process = relay.start(workers);
            Drain drain = new DrainMeter(rig, topic, process).measure(rig.payloads(rows.count()));
            costs.add(new Cost(
                    staged.minus(atStart).toNanos() / 1e3 / rows.count(),
                    Usage.cpuWithChildren(server).minus(staged).toNanos() / 1e3 / rows.count()));
            return drain;
        });
        return () -> drains.get().runs().isEmpty() ? new Results<>(title, List.of()) : new Results<>(title, costs);
    }
}
