package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** ProblemReporter that takes a whole server, so each test has its own. */
class ServerTroubleIT {
    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    @Tag("long")
    void onlyAStoppedSubscriptionHoldsWalAndPastTheCapThatIsAGap(int version) throws Exception {
        try (Postgres primary = Postgres.start(version, Map.of());
                Rig rig = new Rig(primary, SharedServers.postgres(version), SharedServers.kafka())) {
            rig.configure(Logs.create(rig, "log") + "  max_wal_held: 2MB\n");
            assertThat(rig.relay("setup").orThrow().stderr()).contains("max_slot_wal_keep_size");

            rig.primary.execute("insert into log select n, 1, repeat('x', 1000) from generate_series(1, 5000) n");
            awaitNoWalHeld(rig);
            assertThat(rig.status().path("backlog").asLong()).isEqualTo(5000);
            rig.primary.execute("create table unpublished as select repeat('x', 1000) from generate_series(1, 5000)");
            awaitNoWalHeld(rig);

            Logs.disable(rig, "log");
            rig.primary.execute("insert into unpublished select * from unpublished");
            assertThat(Logs.problems(rig).get("log")).contains("is disabled", "over max_wal_held");

            rig.primary.execute("alter system set max_slot_wal_keep_size = '1MB'");
            rig.primary.execute("select pg_reload_conf()");
            Logs.insert(rig, "log", 5001);
            eventually(() -> {
                rig.primary.execute("select pg_current_xact_id(), pg_switch_wal(); checkpoint");
                assertThat(rig.primary.value("select wal_status from pg_replication_slots"))
                        .isEqualTo("lost");
            });
            assertThat(Logs.refusal(rig.relay("setup"))).contains("invalidated the slot", "relay recover log");

            Logs.recover(rig, "log", "");
            Logs.awaitStaged(rig, "log", 5001);
            Logs.insert(rig, "log", 5002);
            Logs.awaitStaged(rig, "log", 5002);
            Logs.awaitHealthy(rig);
        }
    }

    private static void awaitNoWalHeld(Rig rig) {
        eventually(() -> {
            rig.primary.execute("checkpoint");
            assertThat(rig.primary.number("select pg_current_wal_lsn() - restart_lsn from pg_replication_slots"))
                    .isLessThan(100_000);
        });
        Logs.awaitHealthy(rig);
    }

    @Test
    @Tag("long")
    void restoringEitherServerIsAGapAndRestartingItIsNot() throws Exception {
        try (Postgres primary = Postgres.start(15, Map.of());
                Postgres staging = Postgres.start(18, Map.of());
                Rig rig = new Rig(primary, staging, SharedServers.kafka())) {
            rig.setUp(Logs.create(rig, "log"));
            RelayProcess worker = rig.start("run");
            staging.backUp();
            primary.backUp();
            rig.primary.execute("create table filler as select repeat('x', 1000) from generate_series(1, 5000)");
            deliverWitnessed(rig, 1);
            deliverWitnessed(rig, 2);
            Logs.awaitHealthy(rig);

            worker.freeze();
            Logs.insert(rig, "log", 3);
            Logs.awaitStaged(rig, "log", 3);
            staging.restore();
            worker.thaw();
            eventually(() -> assertThat(Logs.problems(rig).get("log")).contains("staging was restored"));
            Logs.recover(rig, "log", "");
            Logs.awaitDelivered(rig, "log", 3);
            deliverWitnessed(rig, 4);
            worker.terminate();
            assertThat(Logs.problems(rig).get("log")).isEmpty();

            primary.restore();
            Logs.insert(rig, "log", 5);
            assertThat(Logs.problems(rig).get("log")).contains("the primary went back in time");
            Logs.recover(rig, "log", "");
            Logs.awaitStaged(rig, "log", 5);
            Logs.insert(rig, "log", 6);
            Logs.awaitStaged(rig, "log", 6);
            Logs.awaitHealthy(rig);

            // A server that restarts as a standby and is promoted keeps its own slot.
            Logs.disable(rig, "log");
            rig.primary.promoteToANewTimeline();
            rig.staging.promoteToANewTimeline();
            rig.relay("setup").orThrow();
            Logs.insert(rig, "log", 7);
            Logs.awaitStaged(rig, "log", 7);
            Logs.awaitHealthy(rig);

            // A backup of a stopped server also ends with a clean shutdown.
            staging.backUp();
            Logs.insert(rig, "log", 8);
            Logs.awaitStaged(rig, "log", 8);
            rig.staging.execute("copy (select) to program 'cat > ../backup/standby.signal'");
            staging.restore();
            rig.staging.execute("select pg_promote()");
            assertThat(Logs.problems(rig).get("log")).contains("staging was restored");

            String slot = Logs.capture(rig, "log");
            primary.stop();
            assertThat(Logs.refusal(rig.relay("teardown", "log"))).contains("its slot would be left behind");
            assertThat(Logs.refusal(rig.relay("teardown", "log", "--force")))
                    .contains("pg_drop_replication_slot('" + slot + "')");
            primary.start();
            rig.relay("teardown", "log").orThrow();
            assertThat(Logs.slots(rig)).isEmpty();
        }
    }

    private static void deliverWitnessed(Rig rig, long id) {
        long before = rig.staging.number("select witness from relay.pipelines");
        Logs.insert(rig, "log", id);
        Logs.awaitDelivered(rig, "log", id);
        eventually(() -> assertThat(rig.staging.number("select witness from relay.pipelines"))
                .isGreaterThan(before));
    }

    @Test
    void setupNeitherQueuesBehindALockNorBecomesASynchronousStandby() throws Exception {
        try (Postgres server = Postgres.start(15, Map.of("synchronous_commit", "local"));
                Rig rig = new Rig(server, server, SharedServers.kafka())) {
            rig.primary.execute("""
                    create table log (id bigint primary key, k int, note text) partition by range (id);
                    create table log_all partition of log default
                    """);
            rig.staging.execute(
                    "copy (select '*:*:*:*:" + Postgres.PASSWORD + "') to program 'umask 077; cat > pgpass'");
            String passwordless = rig.primary.url().replace(":" + Postgres.PASSWORD, "") + "?passfile=pgpass";
            rig.configure(Logs.pipeline("log", ", subscription_url: \"" + passwordless + "\""));

            try (Connection migration = rig.primary.begin("lock table log")) {
                assertThat(Logs.refusal(rig.relay("setup"))).contains("is locked", "again later");
                migration.rollback();
            }
            assertThat(Logs.slots(rig)).isEmpty();

            nameStandbys(rig, "*");
            assertThat(Logs.refusal(rig.relay("setup"))).contains("Name the real standbys");
            nameStandbys(rig, "replica1");
            rig.relay("setup").orThrow();
            Logs.insert(rig, "log", 1);
            Logs.awaitStaged(rig, "log", 1);
            assertThat(rig.staging.value("select subconninfo from pg_subscription"))
                    .doesNotContain(Postgres.PASSWORD);

            nameStandbys(rig, "*");
            eventually(() -> assertThat(Logs.problems(rig).get("log")).contains("synchronous standby"));
            nameStandbys(rig, "replica1");
            Logs.awaitHealthy(rig);
        }
    }

    private static void nameStandbys(Rig rig, String names) {
        rig.primary.execute("alter system set synchronous_standby_names = '" + names + "'");
        rig.primary.execute("select pg_reload_conf()");
        eventually(() ->
                assertThat(rig.primary.value("show synchronous_standby_names")).isEqualTo(names));
    }
}
