package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GapIT {
    /** Damage to one pipeline, during which its row 2 is missed, and what status then says. */
    private record Damage(String pipeline, String cause, Consumer<String> toCapture) {}

    private static List<Damage> damages(Rig rig) {
        return List.of(
                new Damage("slotless", "is gone from the primary", capture -> {
                    Logs.disable(rig, "slotless");
                    rig.primary.execute("select pg_drop_replication_slot('" + capture + "')");
                    rig.staging.execute("alter subscription " + capture + " enable");
                    Logs.insert(rig, "slotless", 2);
                }),
                new Damage("swapped", "swapped for another table", capture -> {
                    rig.primary.execute("""
                            alter table swapped rename to retired;
                            create table swapped (note text, k int, id bigint primary key) partition by range (id);
                            create table swapped_all partition of swapped default
                            """);
                    Logs.insert(rig, "swapped", 2);
                }),
                new Damage("put_back", "taken out of the publication", capture -> {
                    rig.primary.execute("alter publication " + capture + " drop table put_back");
                    Logs.insert(rig, "put_back", 2);
                    rig.primary.execute("alter publication " + capture + " add table put_back");
                }),
                new Damage("republished", "taken out of the publication", capture -> {
                    rig.primary.execute("drop publication " + capture);
                    Logs.insert(rig, "republished", 2);
                    rig.primary.execute("create publication " + capture
                            + " for table republished with (publish_via_partition_root)");
                }),
                new Damage("requeued", "made again in staging", capture -> {
                    rig.staging.execute("drop table requeued; create table requeued (id bigint, k bigint, note text)");
                    Logs.insert(rig, "requeued", 2);
                }),
                new Damage("unsubscribed", "was dropped", capture -> {
                    rig.staging.execute("drop subscription " + capture);
                    Logs.insert(rig, "unsubscribed", 2);
                }));
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void aGapStaysReportedUntilRecoverWhoseBackfillCoversIt(int version) throws Exception {
        try (Rig rig = new Rig(version)) {
            List<Damage> damages = damages(rig);
            List<String> names = damages.stream().map(Damage::pipeline).toList();
            rig.configure(Logs.create(rig, names.toArray(String[]::new)) + Logs.create(rig, "sound"));
            // Setup counts from the cluster's oldest open transaction, which may be another test's.
            names.forEach(name -> Logs.insert(rig, name, 0));
            String written = rig.primary.value("select pg_current_xact_id()");
            eventually(() -> assertThat(
                            rig.primary.value("select pg_snapshot_xmin(pg_current_snapshot()) > '" + written + "'"))
                    .isEqualTo("t"));
            rig.relay("setup").orThrow();
            damages.forEach(damage -> damage.toCapture().accept(Logs.capture(rig, damage.pipeline())));

            assertThat(Logs.refusal(rig.relay("setup", "--print", "primary"))).contains("relay recover");
            String setup = Logs.refusal(rig.relay("setup"));
            Logs.insert(rig, "sound", 1);
            String run = Logs.refusal(rig.drain());

            Map<String, String> problems = Logs.problems(rig);
            assertThat(damages).allSatisfy(damage -> {
                String remedy = "relay recover " + damage.pipeline();
                assertThat(problems.get(damage.pipeline()))
                        .contains("events may have been missed", damage.cause(), remedy);
                assertThat(setup).contains(remedy);
                assertThat(run).contains(remedy);
            });
            assertThat(problems.get("sound")).isEmpty();
            assertThat(Logs.ids(rig, "sound")).containsExactly(1L);
            assertThat(rig.relay("recover", "sound").orThrow().stdout()).contains("nothing was changed");

            for (String name : names) {
                Logs.recover(rig, name, "");
                Logs.insert(rig, name, 3);
            }
            rig.drain().orThrow();
            assertThat(names)
                    .allSatisfy(name -> assertThat(Logs.ids(rig, name)).as(name).containsExactly(2L, 3L));
            Logs.awaitHealthy(rig);
        }
    }

    @Test
    @Tag("long")
    void theBackfillAfterALostQueueCoversItsBacklogButNotWhatWasDeliveredLongBefore() throws Exception {
        try (Rig rig = new Rig()) {
            String pipeline = Logs.create(rig, "log");
            rig.setUp(pipeline + "  max_rate: 1\n");
            RelayProcess worker = rig.start("run");
            Logs.insert(rig, "log", 1);
            Logs.awaitDelivered(rig, "log", 1);
            String first = rig.primary.value("select xmin from log");
            eventually(() -> {
                rig.primary.execute("checkpoint");
                nudge(rig);
                assertThat(rig.staging.number("select delivered_xid from relay.pipelines"))
                        .isGreaterThan(Long.parseLong(first));
            });

            Logs.insert(rig, "log", 2, 500);
            String second = rig.primary.value("select xmin from log where id = 2");
            eventually(() -> {
                rig.primary.execute("checkpoint");
                assertThat(rig.primary.number(
                                "select catalog_xmin from pg_replication_slots where database = current_database()"))
                        .isGreaterThan(Long.parseLong(second));
            });
            long witness = rig.staging.number("select witness from relay.pipelines");
            eventually(() -> {
                nudge(rig);
                assertThat(rig.staging.number("select witness from relay.pipelines"))
                        .isGreaterThan(witness + 2);
            });
            worker.terminate();
            rig.staging.execute("drop table log");

            rig.configure(pipeline);
            Logs.recover(rig, "log", "");
            assertThat(rig.staging.column("select id from log order by id"))
                    .map(Long::valueOf)
                    .isEqualTo(Logs.range(2, 500));
        }
    }

    /** Progress is written down only while the queue's sequence moves. */
    private static void nudge(Rig rig) {
        rig.staging.execute("select nextval('relay.' || capture) from relay.pipelines");
    }

    @Test
    void aForcedRecoverBackfillsEverythingBecauseTheGapsStartIsUnknown() throws Exception {
        try (Rig rig = new Rig()) {
            rig.configure(Logs.create(rig, "log"));
            Logs.insert(rig, "log", 1);
            rig.relay("setup").orThrow();

            assertThat(Logs.recover(rig, "log", "--force")).doesNotContain("--where");

            assertThat(rig.staging.column("select id from log")).containsExactly("1");
        }
    }

    @Test
    void recoverKeepsASoundSlotSoAnOutboxLosesNothingThatItHolds() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.setUp(Logs.create(rig, "outbox"));
            String capture = Logs.capture(rig, "outbox");
            Logs.disable(rig, "outbox");
            rig.staging.execute("alter subscription " + capture + " set (slot_name = none)");
            rig.staging.execute("drop subscription " + capture);
            rig.primary.execute("insert into outbox values (1, 1); delete from outbox");
            rig.primary.execute("alter publication " + capture + " set table outbox where (id <> 2)");

            Logs.recover(rig, "outbox", "");
            rig.primary.execute("insert into outbox values (2, 1); delete from outbox");

            Logs.awaitStaged(rig, "outbox", 2);
            assertThat(rig.staging.column("select id from outbox order by relay_seq"))
                    .containsExactly("1", "2");
            Logs.awaitHealthy(rig);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    @Tag("long")
    void recoverQueuesWhatASlotHoldsBehindATransactionThatCannotBeSentOrForATableThatIsGone(int version)
            throws Exception {
        try (Rig rig = new Rig(version)) {
            Logs.create(rig, "stuck");
            rig.configure(Logs.pipeline("stuck", ", where: 10 / k > 0") + Logs.create(rig, "swapped", "unpublished"));
            rig.relay("setup").orThrow();
            for (String name : List.of("stuck", "swapped", "unpublished")) {
                Logs.disable(rig, name);
                for (int id = 1; id <= 5; id++) {
                    rig.primary.execute(
                            "insert into %1$s values (%2$d, %2$d %% 2, 'n%2$d'); delete from %1$s".formatted(name, id));
                }
            }
            rig.primary.execute(
                    "alter table swapped rename to retired; create table swapped (like retired including all)");
            rig.primary.execute("drop publication " + Logs.capture(rig, "unpublished"));
            Logs.insert(rig, "unpublished", 6);

            assertThat(rig.relay("recover", "stuck", "--force").orThrow().stdout())
                    .contains("queued 3 rows", "passed over 2");
            rig.relay("recover", "swapped").orThrow();
            rig.relay("recover", "unpublished").orThrow();

            String queued = "select concat_ws(' ', id, k, note, relay_replay) from %s order by relay_seq";
            assertThat(rig.staging.column(queued.formatted("stuck"))).containsExactly("1 1 n1", "3 1 n3", "5 1 n5");
            assertThat(List.of("swapped", "unpublished"))
                    .allSatisfy(name -> assertThat(rig.staging.column(queued.formatted(name)))
                            .containsExactly("1 1 n1", "2 0 n2", "3 1 n3", "4 0 n4", "5 1 n5"));
            Logs.awaitHealthy(rig);
        }
    }

    @Test
    void anEmptyStagingInPlaceOfALostOneIsAGapButASecondLiveOneIsNot() throws Exception {
        try (Rig lost = new Rig();
                Rig fresh = new Rig()) {
            String pipeline = Logs.create(lost, "log").replace("$PRIMARY", lost.primary.url());
            lost.setUp(pipeline);
            fresh.configure(pipeline);
            assertThat(fresh.relay("setup", "--print", "staging").orThrow().stdout())
                    .doesNotContain("has no reader");
            Logs.insert(lost, "log", 1);
            Logs.disable(lost, "log");
            String drop = "pg_drop_replication_slot('" + Logs.capture(lost, "log") + "')";

            assertThat(Logs.refusal(fresh.relay("setup"))).contains("may have been missed", drop, "relay recover log");
            assertThat(Logs.problems(fresh).get("log")).contains(drop);
            Logs.recover(fresh, "log", "");

            assertThat(fresh.staging.column("select id from log")).containsExactly("1");
            Logs.awaitHealthy(fresh);
            assertThat(fresh.relay("doctor").orThrow().stdout()).contains(drop);
        }
    }
}
