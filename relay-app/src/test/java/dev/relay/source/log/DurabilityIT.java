package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.StalledWalWriter;
import dev.relay.testing.Page;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The sandbox's 18 has the fast mode. Its 15 is a minor release that ignores the delay at login, and so has none. */
class DurabilityIT {
    private static final String FAST = "off, stops on error";
    private static final String SAFE = "local, restarts";
    private static final String OWN =
            " from pg_subscription s join pg_database d on d.oid = subdbid where datname = current_database()";

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    @Tag("long")
    void aStalledWalWriterAndARestartedApplyWorkerAndACrashLoseNoRow(int version) throws Exception {
        try (Postgres staging = Postgres.startLocal(version, Map.of("autovacuum", "off"));
                Rig rig = new Rig(SharedServers.postgres(version), staging, SharedServers.kafka())) {
            rig.setUp(Logs.create(rig, "log"));
            crashAfter(rig, 1, () -> cutLink(rig));
            crashAfter(
                    rig, 11, () -> rig.staging.execute("select pg_terminate_backend(pid) from pg_stat_subscription"));
            assertThat(rig.staging.column("select id from log order by id"))
                    .map(Long::valueOf)
                    .isEqualTo(Logs.range(1, 20));

            RelayProcess worker = rig.start("run");
            rig.awaitBacklog(0);
            awaitMode(rig, version == 18 ? FAST : SAFE);
            // A frozen process neither delivers the rows nor flushes them with commits of its own.
            worker.freeze();
            crashAfter(rig, 21, () -> cutLink(rig));
            worker.thaw();

            eventually(() -> assertThat(Logs.ids(rig, "log")).containsAll(Logs.range(1, 30)));
            Logs.awaitHealthy(rig);
            worker.terminate();
            Logs.disable(rig, "log");
        }
    }

    /** Crashes staging once ten more rows are confirmed to the primary, or the subscription has stopped short of that. */
    private static void crashAfter(Rig rig, long firstId, Runnable restart) {
        eventually(() -> assertThat(rig.primary.value(
                        "select active from pg_replication_slots where database = current_database()"))
                .isEqualTo("t"));
        StalledWalWriter writer = new StalledWalWriter(rig.staging.server());
        String written = stage(rig, firstId);
        restart.run();
        eventually(
                () -> assertThat(isConfirmed(rig, written) || !isEnabled(rig)).isTrue());
        writer.crashServer();
        rig.staging.server().start();
    }

    @Test
    void anApplyWorkerThatEndsWithoutAnErrorIsFlushedBeforeItsSuccessorConfirms() throws Exception {
        try (Postgres staging = Postgres.startLocal(18, Map.of("autovacuum", "off", "wal_writer_delay", "500ms"));
                Rig rig = new Rig(SharedServers.postgres(18), staging, SharedServers.kafka())) {
            String pipeline = Logs.create(rig, "log");
            rig.setUp(pipeline);
            // With a file that disagrees, the process supervises the subscription, but takes no work and records no
            // progress.
            rig.configure(pipeline.replace("key: [k]", "key: [id]"));
            RelayProcess worker = rig.start("run");
            awaitMode(rig, FAST);
            rig.configure(pipeline);
            long firstId = 1;
            for (String restart : new String[] {
                "select pg_terminate_backend(pid) from pg_stat_subscription",
                "set synchronous_commit = off; alter subscription %s set (origin = none)"
            }) {
                crashAfter(rig, firstId, () -> rig.staging.execute(restart.formatted(Logs.capture(rig, "log"))));
                firstId += 10;
            }

            assertThat(rig.staging.column("select id from log order by id"))
                    .map(Long::valueOf)
                    .isEqualTo(Logs.range(1, 20));
            worker.terminate();
            Logs.disable(rig, "log");
        }
    }

    @Test
    void theSubscriptionIsFastOnlyWhileAProcessIsThereToRestartIt() throws Exception {
        try (Rig rig = new Rig()) {
            String pipeline = Logs.create(rig, "log");
            String owner = "owner_" + rig.staging.name();
            String lesser = "run_" + rig.staging.name();
            rig.staging.execute("""
                    create role %1$s login password 'pw' in role pg_create_subscription;
                    grant create on database %2$s to %1$s;
                    grant create on schema public to %1$s
                    """.formatted(owner, rig.staging.name()));
            rig.configure(rig.staging.server().url(rig.staging.name(), owner, "pw"), pipeline);
            rig.relay("setup").orThrow();
            assertThat(mode(rig)).isEqualTo(SAFE);

            // This is how the release before left it.
            rig.staging.execute("alter subscription " + Logs.capture(rig, "log") + " set (synchronous_commit = off)");
            assertThat(rig.status().path("notes").toString()).contains("a crash could lose rows", "relay setup");
            rig.relay("setup").orThrow();
            assertThat(mode(rig)).isEqualTo(SAFE);

            rig.staging.execute(
                    Page.of("privileges").recipe("The workers' role on staging").replace("relay_run", lesser));
            rig.configure(rig.staging.server().url(rig.staging.name(), lesser, "choose-one"), pipeline);
            RelayProcess first = rig.start("run");
            RelayProcess second = rig.start("run");
            eventually(() -> assertThat(rig.staging.column("select cardinality(supervisors) from relay.subscriptions"))
                    .containsExactly("2"));
            assertThat(first.terminate()).isZero();
            assertThat(mode(rig)).isEqualTo(FAST);
            cutLink(rig);
            Logs.insert(rig, "log", 1);
            Logs.awaitDelivered(rig, "log", 1);

            second.kill();
            eventually(() -> assertThat(rig.status().path("notes").toString()).contains("would stay disabled"));
            cutLink(rig);
            Logs.insert(rig, "log", 2);
            eventually(() -> assertThat(rig.problems()).contains("disabled after an error", "Start relay run"));
            rig.drain().orThrow();
            assertThat(Logs.ids(rig, "log")).contains(1L, 2L);
            assertThat(mode(rig)).isEqualTo(SAFE);
            cutLink(rig);
            Logs.insert(rig, "log", 3);
            Logs.awaitStaged(rig, "log", 3);

            RelayProcess third = rig.start("run");
            awaitMode(rig, FAST);
            Logs.disable(rig, "log");
            eventually(() -> assertThat(rig.problems()).contains("is disabled, so", "relay setup"));
            assertThat(third.terminate()).isZero();
            assertThat(isEnabled(rig)).as("a person disabled it").isFalse();
            assertThat(mode(rig)).isEqualTo(SAFE);
        }
    }

    /** Returns an LSN on the primary that lies inside the rows' transaction. */
    private static String stage(Rig rig, long firstId) {
        String written = rig.primary.value(
                "insert into log select n, 1 from generate_series(%d, %1$d + 9) n returning pg_current_wal_insert_lsn()"
                        .formatted(firstId));
        Logs.awaitStaged(rig, "log", firstId + 9);
        return written;
    }

    private static boolean isConfirmed(Rig rig, String lsn) {
        return rig.primary
                .value("select confirmed_flush_lsn > '%s' from pg_replication_slots where database = current_database()"
                        .formatted(lsn))
                .equals("t");
    }

    private static void cutLink(Rig rig) {
        eventually(() -> assertThat(rig.primary.column("""
                select pg_terminate_backend(pid, 10000) from pg_replication_slots join pg_stat_replication on pid = active_pid
                where database = current_database() and reply_time is not null
                """)).containsExactly("t"));
    }

    private static boolean isEnabled(Rig rig) {
        return rig.staging.value("select subenabled" + OWN).equals("t");
    }

    private static String mode(Rig rig) {
        return rig.staging.value(
                "select subsynccommit || case when subdisableonerr then ', stops on error' else ', restarts' end"
                        + OWN);
    }

    private static void awaitMode(Rig rig, String mode) {
        eventually(() -> assertThat(mode(rig)).isEqualTo(mode));
    }
}
