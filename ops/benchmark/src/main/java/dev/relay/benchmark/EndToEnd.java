package dev.relay.benchmark;

import dev.relay.benchmark.Backlog.Trial;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Supplier;

/** From the primary's WAL to the broker. A bare subscription shows the most that one slot can give. */
final class EndToEnd implements Scenario {
    private final Rig rig;
    private final String work;
    private final Target ofDebezium;
    private final Target ofLimit;
    private final Supplier<Results<Drain>> relay;
    private final Supplier<Results<Drain>> debezium;
    private final Supplier<Results<Drain>> limit;

    EndToEnd(Rig rig, int transactionSize, Target ofDebezium, Target ofLimit) {
        this.rig = rig;
        this.work = "End to end, transactions of " + transactionSize;
        this.ofDebezium = ofDebezium;
        this.ofLimit = ofLimit;
        Backlog backlog = rig.backlog(rig.events, transactionSize);
        debezium = Trials.debezium(rig, backlog);
        relay = Trials.relayEndToEnd(rig, backlog);
        limit = backlog.enter(Contender.SUBSCRIPTION, "from its slot", this::bareSubscription);
    }

    @Override
    public void measure(Report report) {
        report.figure(work, " events/s", Drain::rate, relay.get(), Target.NONE)
                .against(debezium.get(), ofDebezium)
                .against(limit.get(), ofLimit);
        report.costs(work, relay.get(), debezium.get());
    }

    private Trial bareSubscription(Outbox outbox) {
        Subscription subscription = Subscription.bare(rig.servers, outbox, "peers");
        return rows -> {
            try (subscription) {
                rig.servers.checkpoint();
                Instant began = subscription.enable();
                subscription.awaitApplied(rows.lastLsn());
                Duration elapsed = Duration.between(began, Instant.now());
                int arrived = Integer.parseInt(subscription.staging.value("select count(*) from outbox"));
                if (arrived != rows.count()) {
                    throw new IllegalStateException("%,d of %,d rows arrived.".formatted(arrived, rows.count()));
                }
                return new Drain(arrived, elapsed, null);
            }
        };
    }
}
