package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class TablesFaultsIT {
    private static final String OWN_SLOT =
            " from pg_replication_slots where database = current_database() and not temporary";

    /** With staging in a cluster of its own, as in production. */
    private static Rig rig() {
        return Replayed.withOnePartition(
                new Rig(SharedServers.postgres(15), SharedServers.postgres(18), SharedServers.kafka()));
    }

    @Test
    @Tag("long")
    void captureMovesOnFromAKilledProcessAndFromAFrozenOne() throws IOException {
        try (Rig rig = rig()) {
            rig.primary.execute(
                    "create table t (id int primary key, n int); insert into t select generate_series(1, 2000), 0");
            rig.setUp(Replayed.PIPELINE);
            RelayProcess first = rig.start("run");
            changeAndAwait(rig);
            RelayProcess second = rig.start("run");
            rig.awaitWorkers(2);
            rig.primary.execute("update t set n = n + 1");
            first.kill();
            changeAndAwait(rig);
            rig.start("run");
            rig.awaitWorkers(2);
            rig.primary.execute("update t set n = n + 1");
            second.freeze();
            changeAndAwait(rig);
            second.thaw();
            changeAndAwait(rig);
        }
    }

    private static void changeAndAwait(Rig rig) {
        rig.primary.execute("update t set n = n + 1");
        eventually(() -> Replayed.assertMirrored(rig, "public.t"));
    }

    @Test
    void theSlotAdvancesPastOtherWritesAndItsLossIsAGapUntilRecover() throws IOException {
        try (Rig rig = rig()) {
            rig.primary.execute(
                    "create table t (id int primary key); create table secret (id int); insert into t values (1), (2)");
            rig.setUp(Replayed.PIPELINE);
            RelayProcess relay = rig.start("run");
            rig.primary.execute("insert into secret values (1)");
            String lsn = rig.primary.value("select pg_current_wal_lsn()");
            eventually(() -> assertThat(rig.primary.value("select confirmed_flush_lsn >= '" + lsn + "'" + OWN_SLOT))
                    .isEqualTo("t"));
            assertThat(relay.terminate()).isZero();

            eventually(() ->
                    assertThat(rig.primary.value("select active" + OWN_SLOT)).isEqualTo("f"));
            rig.primary.execute("delete from t where id = 1");
            rig.primary.execute("select pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + OWN_SLOT);
            assertThat(rig.problems()).contains("events may have been missed", "ahead of staging");
            assertThat(rig.relay("setup").exitCode()).isOne();
            rig.relay("recover", "m").orThrow();
            rig.drain().orThrow();
            Replayed.assertMirrored(rig, "public.t");

            eventually(() ->
                    assertThat(rig.primary.value("select active" + OWN_SLOT)).isEqualTo("f"));
            rig.primary.execute("select pg_drop_replication_slot(slot_name)" + OWN_SLOT);
            assertThat(rig.relay("setup", "--print", "primary").stderr()).contains("is gone from the primary");
            assertThat(rig.drain().stderr()).contains("is gone from the primary", "relay recover m");

            rig.relay("teardown", "m", "--force").orThrow();
            rig.primary.psql(rig.relay("setup", "--print", "primary").orThrow().stdout());
            Result doctor = rig.relay("doctor");
            assertThat(doctor.stdout() + doctor.stderr()).contains("its setup has not finished");
        }
    }

    @Test
    void neitherABackfillNorATruncateReordersARow() throws Exception {
        try (Rig rig = rig()) {
            rig.primary.execute(
                    "create table t (id int primary key, n int); insert into t select generate_series(1, 21000), 0");
            rig.setUp(Replayed.PIPELINE);
            rig.start("run", "--workers", "3");
            CompletableFuture<?> backfill =
                    CompletableFuture.runAsync(() -> rig.relay("backfill", "m").orThrow());
            int round = 0;
            while (!backfill.isDone()) {
                rig.primary.execute("update t set n = " + ++round + " where id % 1000 = 0");
            }
            backfill.join();
            for (int count = 0; count < 20; count++) {
                rig.primary.execute(
                        "truncate t; insert into t select generate_series(1, 200) + " + count + ", " + ++round);
            }
            eventually(() -> Replayed.assertMirrored(rig, "public.t"));

            Map<String, Integer> latest = new HashMap<>();
            for (Published record : rig.published()) {
                if (record.key() != null) {
                    int version = record.json().at("/after/n").asInt();
                    assertThat(version).isGreaterThanOrEqualTo(latest.getOrDefault(record.key(), 0));
                    latest.put(record.key(), version);
                }
            }
        }
    }

    @Test
    void aRowWhoseKeyMovesBehindACopyKeepsItsLargeValue() throws IOException {
        try (Rig rig = rig()) {
            rig.primary.execute("""
                    create table t (id int primary key, big text);
                    insert into t select generate_series(10, 10009); insert into t values (20000, %s)
                    """.formatted(TablesIT.BIG));
            rig.setUp(Replayed.PIPELINE.replace("$TOPIC}", "$TOPIC, where: 'length(key) = 8'}"));
            // The sink hears of the rows only through a backfill, which stops after its first chunk.
            rig.staging.execute("delete from relay.queue_m");
            rig.start("backfill", "m", "--max-backlog", "2");
            eventually(
                    () -> assertThat(rig.staging.column("select copied from relay.copies where position is not null"))
                            .containsExactly("1000"));

            rig.primary.execute("update t set id = 1 where id = 20000");
            rig.drain().orThrow();

            assertThat(new Replayed(rig.published()).rows("public.t"))
                    .isEqualTo(rig.primary.json("select to_jsonb(t.*) from t where id = 1"));
        }
    }

    @Test
    void aTransactionLargerThanTheHeapIsRelayed() throws IOException {
        try (Rig rig = rig()) {
            rig.primary.execute("create table t (id int primary key, body text)");
            rig.setUp(Replayed.PIPELINE.replace("$TOPIC}", "$TOPIC, where: 'relay_seq % 50000 = 0'}"));
            rig.primary.execute("insert into t select generate_series(1, 150000), repeat('x', 1000)");
            try (RelayProcess relay = RelayProcess.start(
                    Map.of("JAVA_OPTS", "-Xmx64m"), "run", "--until-empty", "-c", rig.file.toString())) {
                assertThat(relay.awaitExit()).as(relay.log()).isZero();
            }
            assertThat(rig.published().stream().map(Published::key))
                    .containsExactly("{\"id\":50000}", "{\"id\":100000}", "{\"id\":150000}");
        }
    }
}
