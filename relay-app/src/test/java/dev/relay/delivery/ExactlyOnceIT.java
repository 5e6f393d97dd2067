package dev.relay.delivery;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Each test kills a worker at the worst moment, which a lock in staging holds it at. The torture run adds chance. */
class ExactlyOnceIT {
    private static final String LOG = Rig.LOG_PIPELINE.replace("$TOPIC", "$TOPIC, exactly_once: true");

    @Test
    void aCommittedPieceOfABatchAndARetriedDeadLetterAreNotRepeated() throws Exception {
        try (Rig rig = new Rig()) {
            rig.kafka.createTopic(rig.topic, 1, Map.of("max.message.bytes", "5000"));
            rig.withLog(LOG).primary.execute("""
                    insert into log (k, note) select n, case when n = 7 then repeat('x', 6000) end from generate_series(1, 8) n
                    """);
            rig.awaitBacklog(8);

            killWhileBlockedBy(rig, "log");
            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L);
            rig.drain();
            rig.staging.execute("update relay.dead_letters set event = event || '{\"note\": \"mended\"}'");
            rig.relay("dead", "retry", "p", "--all").orThrow();
            killWhileBlockedBy(rig, "relay.dead_letters");
            assertThat(rig.published()).hasSize(8);
            rig.drain().orThrow();

            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 8L, 7L);
            assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                    .isZero();
        }
    }

    @Test
    void aWriteThatWasPreparedButNeverCommittedIsSentAgain() throws Exception {
        try (Rig rig = new Rig().withLog(LOG)) {
            RelayProcess relay = rig.start("run");
            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitPublished(1);
            rig.awaitBacklog(0);
            assertThat(rig.staging.number("select pg_total_relation_size('relay.prepared_writes')"))
                    .as("room for when the disk is full")
                    .isGreaterThan(2_000_000);
            String earlier = rig.staging.value("select receipt from relay.prepared_writes");
            try (Connection blocker = rig.staging.begin("lock table relay.prepared_writes in share mode")) {
                rig.primary.execute("insert into log (k) values (1), (1)");
                awaitBlocked(rig, "relay.prepared_writes");
                relay.freeze();
                blocker.rollback();
            }
            eventually(() -> assertThat(rig.staging.value("select receipt from relay.prepared_writes"))
                    .isNotEqualTo(earlier));
            relay.kill();

            rig.drain().orThrow();

            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L, 3L);
        }
    }

    @Test
    void aRowThatCommitsBehindASentBatchIsNotTakenForPartOfIt() throws Exception {
        String twoSinks = LOG + "    - {type: kafka, name: other, brokers: \"$BROKERS\", topic: $TOPIC-other}\n";
        try (Rig rig = new Rig().withLog(twoSinks)) {
            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitBacklog(1);
            try (Connection late = rig.staging.begin("insert into log (id, k) values (100, 1)")) {
                rig.primary.execute("insert into log (k) values (1)");
                rig.awaitBacklog(2);
                try (Connection blocker = rig.staging.begin("select from log for share")) {
                    RelayProcess relay = rig.start("run");
                    rig.awaitPublished(2);
                    kill(rig, relay);
                    blocker.rollback();
                }
                late.commit();
            }

            rig.drain().orThrow();

            assertThat(Orders.ids(rig.published())).containsExactly(1L, 2L, 100L);
            assertThat(Orders.ids(rig.published(rig.topic + "-other"))).contains(1L, 2L, 100L);
        }
    }

    @Test
    void aMirrorRepeatsNoTruncateAndSendsNoRowAfterTheOneThatSupersededIt() throws Exception {
        String mirror = """
                p:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, exactly_once: true, properties: {max.request.size: %d}}
                """;
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table notes (id int primary key, note text)");
            rig.setUp(mirror.formatted(2000)).drain().orThrow();
            killAfterCommitOf(rig, "insert into notes values (1, repeat('x', 3000)); update notes set note = 'short'");
            rig.configure(mirror.formatted(100_000));
            killAfterCommitOf(rig, "truncate notes");

            rig.drain().orThrow();

            assertThat(rig.published())
                    .extracting(record -> record.json().path("op").asText()
                            + record.json().at("/after/note").asText())
                    .containsExactly("ushort", "t");
        }
    }

    /** A lock on the queue would stop capture too, so a trigger holds up only the acknowledgement. */
    private static void killAfterCommitOf(Rig rig, String changes) throws SQLException {
        String queue = rig.staging.value("select format('%I.%I', queue_schema, queue_table) from relay.pipelines");
        RelayProcess relay = rig.start("run");
        eventually(() -> assertThat(rig.staging.number("select count(*) from relay.prepared_writes"))
                .isZero());
        rig.awaitWorkers(1);
        rig.staging.execute("""
                create table gate ();
                create function at_gate() returns trigger language plpgsql as 'begin lock table public.gate; return old; end';
                create trigger gate before delete on %s for each row execute function at_gate()
                """.formatted(queue));
        try (Connection blocker = rig.staging.begin("lock table gate")) {
            rig.primary.execute(changes);
            awaitBlocked(rig, "gate");
            kill(rig, relay);
            blocker.rollback();
        }
        rig.staging.execute("drop function at_gate cascade; drop table gate");
    }

    /** Starts a worker, and kills it when it tries to change the table. */
    private static void killWhileBlockedBy(Rig rig, String table) throws SQLException {
        try (Connection blocker = rig.staging.begin("lock table " + table + " in share mode")) {
            RelayProcess relay = rig.start("run");
            awaitBlocked(rig, table);
            kill(rig, relay);
            blocker.rollback();
        }
    }

    private static void awaitBlocked(Rig rig, String table) {
        eventually(() -> assertThat(rig.staging.number("""
                select count(*) from pg_locks join pg_stat_activity using (pid)
                where datname = current_database() and relation = '%s'::regclass and not granted
                """.formatted(table))).isPositive());
    }

    /** The statement that it waits on is ended too, as if it had never been sent. */
    private static void kill(Rig rig, RelayProcess relay) {
        relay.kill();
        rig.staging.execute("""
                select pg_terminate_backend(pid, 10000) from pg_stat_activity
                where datname = current_database() and wait_event_type = 'Lock'
                """);
    }
}
