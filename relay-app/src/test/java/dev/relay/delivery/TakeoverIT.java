package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import java.sql.Connection;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Guarantees 1, 3 and 5 when a worker dies or freezes. */
class TakeoverIT {
    @Test
    void aKilledWorkersLanesMoveWithoutWaitingForItsLeaseToExpire() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            RelayProcess doomed = rig.start("run");
            rig.start("run");
            rig.awaitWorkers(2);
            rig.primary.execute("insert into log (k) select n % 50 from generate_series(1, 60000) n");
            rig.awaitPublished(1);

            doomed.kill();

            await().atMost(Duration.ofSeconds(15))
                    .until(() -> rig.staging.number("select count(*) from relay.workers") == 1);
            rig.drain().orThrow();
            Orders.assertEachRowInOrderWithNewestLast(rig);
        }
    }

    @Test
    @Tag("long")
    void aFrozenProcessLosesItsLanesWithinThirtySecondsAndRejoinsWhenItWakes() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            RelayProcess frozen = rig.start("run");
            rig.start("run");
            rig.awaitWorkers(2);
            rig.primary.execute("insert into log (k) select n % 50 from generate_series(1, 20000) n");

            frozen.freeze();
            rig.primary.execute("insert into log (k) select generate_series(0, 49)");

            await().atMost(Duration.ofSeconds(30))
                    .until(() -> rig.staging.number("select count(*) from relay.workers") == 1);
            rig.awaitBacklog(0);
            frozen.thaw();
            rig.awaitWorkers(2);
            Orders.assertEachRowInOrderWithNewestLast(rig);
        }
    }

    @Test
    void aWorkerIsFencedAlthoughItsSinkWasRenamedMeanwhile() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            rig.primary.execute("insert into log (k) values (1)");
            try (HeldWorker held = new HeldWorker(rig)) {
                held.loseLease();
                rig.setUp(Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, name: renamed"));
                rig.primary.execute("insert into log (k) values (1)");
                rig.drain().orThrow();
                held.wake();
            }
            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L);
        }
    }

    /** A crash of staging can take back rows that a worker has read, and give their numbers to others. */
    @Test
    void aWorkerWhoseLeaseIsLostDeletesNothing() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            rig.primary.execute("insert into log (k) values (1)");
            try (HeldWorker held = new HeldWorker(rig)) {
                held.loseLease();
                rig.staging.execute("update log set id = 2");

                held.wake();

                assertThat(Orders.ids(rig.awaitPublished(2))).containsExactly(1L, 2L);
            }
        }
    }

    @Test
    void aBatchThatWasSentButNotDeletedIsRepeatedWithTheSameIds() throws Exception {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            rig.primary.execute("insert into log (k) values (1), (1)");
            rig.awaitBacklog(2);
            try (Connection blocker = rig.staging.begin("lock table log in share mode")) {
                RelayProcess relay = rig.start("run");
                rig.awaitPublished(2);
                relay.kill();
                Rig.eventually(() -> assertThat(rig.status().path("workers")).isEmpty());
                blocker.rollback();
            }
            rig.drain().orThrow();

            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L, 1L, 2L);
        }
    }
}
