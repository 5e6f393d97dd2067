package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Server;
import dev.relay.testing.Orders;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Guarantees 1, 6 and 7 while servers are down. */
class OutageIT {
    private static final String IMPATIENT =
            "properties: {max.block.ms: 2000, request.timeout.ms: 1500, delivery.timeout.ms: 2000}";
    private static final String ENRICHED = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              enrich:
                next: {query: "select id, id + 1 as next from log", match: {id: id}}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC, %s}
            """.formatted(IMPATIENT);
    private static final String ROWS =
            "insert into log (k, note) select n % 7, 'payload-marker' from generate_series(1, 100) n";

    @Test
    @Tag("long")
    void aProcessOutlivesEachServerAtStartUpAndLater() throws Exception {
        try (Postgres primary = Postgres.start(15, Map.of());
                Postgres staging = Postgres.start(15, Map.of());
                Kafka kafka = Kafka.start(Map.of());
                Rig rig = new Rig(primary, staging, kafka).withLog(ENRICHED)) {
            rig.primary.execute(ROWS);
            rig.awaitBacklog(100);
            rig.staging.execute("checkpoint");
            List.of(kafka, primary, staging).forEach(Server::crash);

            RelayProcess relay = rig.start("run");
            awaitLogged(relay, "p: staging");
            staging.start();
            awaitProblem(rig, "Kafka (sink kafka");
            kafka.start();
            awaitLogged(relay, "p: the primary");
            assertNothingIsHeldOrDead(rig);
            primary.start();
            rig.awaitPublished(100);

            kafka.crash();
            rig.primary.execute(ROWS);
            awaitProblem(rig, "Kafka (sink kafka");
            rig.awaitBacklog(100);
            assertNothingIsHeldOrDead(rig);
            Rig.eventually(() -> assertThat(rig.primary.number(
                            "select pg_current_wal_lsn() - confirmed_flush_lsn from pg_replication_slots"))
                    .isZero());
            kafka.start();
            rig.awaitBacklog(0);

            staging.crash();
            rig.primary.execute(ROWS);
            staging.start();
            Rig.eventually(() -> Orders.assertEachRowInOrderWithNewestLast(rig));

            Rig.eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
            assertThat(relay.terminate()).isZero();
            assertThat(relay.log())
                    .contains("working again")
                    .doesNotContain("payload-marker", Postgres.PASSWORD, "\tat ");
            assertThat(relay.log().lines()).hasSizeLessThan(40);
        }
    }

    @Test
    void aPipelineWithoutEnrichmentDrainsWhileThePrimaryIsDown() throws Exception {
        try (Postgres primary = Postgres.start(18, Map.of());
                Rig rig =
                        new Rig(primary, SharedServers.postgres(18), SharedServers.kafka()).withLog(Rig.LOG_PIPELINE)) {
            rig.primary.execute(ROWS);
            rig.awaitBacklog(100);
            primary.crash();

            rig.start("run");

            assertThat(rig.awaitPublished(100)).hasSize(100);
        }
    }

    @Test
    @Tag("long")
    void aSinkThatCannotBeWrittenKeepsItsRowsAndCostsTheOthersNoRepeats() throws Exception {
        try (Kafka kafka = Kafka.start(Map.of("auto.create.topics.enable", "false"));
                Rig rig = new Rig(SharedServers.postgres(18), SharedServers.postgres(18), kafka)) {
            List.of(rig.topic, "other").forEach(topic -> kafka.createTopic(topic, 1, Map.of()));
            rig.primary.execute("create table other (id serial primary key)");
            rig.withLog("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                      sinks:
                        - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                        - {type: kafka, name: late, brokers: "$BROKERS", topic: late, %s}
                    q:
                      source: {type: log, url: "$PRIMARY", table: other, key: [id]}
                      sinks:
                        - {type: kafka, brokers: "$BROKERS", topic: other}
                    """.formatted(IMPATIENT));
            rig.primary.execute(ROWS);
            RelayProcess relay = rig.start("run");
            awaitProblem(rig, "lacks a topic");
            rig.primary.execute("insert into other default values");
            Rig.eventually(() -> assertThat(rig.published("other")).hasSize(1));
            // Each attempt opens both sinks. Only the first failure takes a new worker id.
            awaitAttempts(rig, 4);
            try (Admin admin = kafka.admin()) {
                assertThat(admin.listTransactions().all().get())
                        .filteredOn(listed -> listed.transactionalId().endsWith("-late"))
                        .as("two workers' ids and setup's")
                        .hasSizeBetween(2, 3);
            }
            relay.kill();

            RelayProcess.Result stuck = rig.drain();
            assertThat(stuck.exitCode()).isOne();
            assertThat(stuck.stderr()).contains("relay: p: Kafka (sink late").doesNotContain("relay: q:");
            assertThat(rig.staging.column(
                            "select events || '/' || dead_letters from relay.backlog where pipeline = 'p'"))
                    .containsExactly("100/0");

            kafka.createTopic("late", 1, Map.of());
            rig.drain().orThrow();
            Orders.assertEachRowOnceInOrder(rig);
            assertThat(rig.published("late")).hasSize(100);
        }
    }

    /** Each failure is reported under a new id. */
    private static void awaitAttempts(Rig rig, int count) {
        Set<String> reports = new HashSet<>();
        Rig.eventually(() -> {
            reports.addAll(rig.staging.column("select id from relay.problems where pipeline = 'p'"));
            assertThat(reports).hasSizeGreaterThanOrEqualTo(count);
        });
    }

    private static void awaitLogged(RelayProcess relay, String text) {
        Rig.eventually(() -> assertThat(relay.log()).contains(text));
    }

    private static void awaitProblem(Rig rig, String text) {
        Rig.eventually(() -> assertThat(rig.problems()).contains(text));
    }

    private static void assertNothingIsHeldOrDead(Rig rig) {
        assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isZero();
        assertThat(
                        rig.staging.number(
                                "select count(*) from pg_stat_activity where application_name = 'relay' and xact_start < now() - interval '2 s'"))
                .isZero();
    }
}
