package dev.relay.benchmark;

import dev.relay.benchmark.Trials.Delivery;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.Statement;
import java.util.function.Supplier;

/** A transaction left open on staging, which keeps every delivered row in the queue's table and index. */
final class OpenTransaction implements Scenario {
    private final Supplier<Results<Drain>> catchUp;
    private final Supplier<Results<Drain>> heldCatchUp;
    private final Supplier<Results<Drain>> endToEnd;
    private final Supplier<Results<Drain>> heldEndToEnd;

    OpenTransaction(Rig rig) {
        Backlog backlog = rig.backlog(rig.events, 10);
        catchUp = Trials.relayFromStaging(rig, backlog);
        heldCatchUp = Trials.router(
                rig, backlog, "from staging, a transaction open", held(Trials.fromStaging(rig, rig::payloads)));
        endToEnd = Trials.relayEndToEnd(rig, backlog);
        heldEndToEnd = Trials.router(rig, backlog, "end to end, a transaction open", held(Trials.endToEnd(rig)));
    }

    @Override
    public void measure(Report report) {
        compare(report, "catching up", heldCatchUp.get(), catchUp.get());
        compare(report, "end to end", heldEndToEnd.get(), endToEnd.get());
    }

    private static void compare(Report report, String work, Results<Drain> held, Results<Drain> usual) {
        String heading = "A transaction open on staging, " + work;
        Results<Drain> peer = usual.titled("none open");
        report.figure(heading, " events/s", Drain::rate, held, Target.NONE).against(peer, Target.atLeast(0.8));
        report.figure(
                        heading + ": whole machine's CPU per event",
                        " us",
                        Drain::machineMicrosPerEvent,
                        held,
                        Target.NONE)
                .against(peer, Target.NONE);
    }

    /** The transaction has a snapshot and an id, from before the first row is staged until the last has arrived. */
    private static Delivery held(Delivery delivery) {
        return (relay, topic, rows) -> Unchecked.get(() -> {
            try (Connection connection = relay.subscription.staging.connect();
                    Statement statement = connection.createStatement()) {
                connection.setAutoCommit(false);
                connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
                statement.execute("select pg_current_xact_id(), count(*) from outbox");
                Drain drain = delivery.run(relay, topic, rows);
                // This fails if the transaction was ended meanwhile.
                connection.commit();
                return drain;
            }
        });
    }
}
