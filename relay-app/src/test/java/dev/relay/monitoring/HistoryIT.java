package dev.relay.monitoring;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.relay.failure.Stage;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TcpProxy;
import dev.relay.staging.Incidents;
import dev.relay.staging.Incidents.Incident;
import dev.relay.staging.Incidents.Problem;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class HistoryIT {
    @Test
    void aProblemIsOneIncidentWhateverItsFiguresAndOnlyTheLastFiftyAreKept() throws IOException {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            Incidents incidents = new Incidents(Database.direct("staging", PostgresUrl.parse(rig.staging.url())), "p");
            Problem lasting = new Problem(Stage.STAGING, "worker 7@a: 1 event is late by 59 s.");
            incidents.update(List.of(lasting));
            incidents.update(List.of());
            incidents.update(List.of(new Problem(Stage.STAGING, "worker 7@a, 8@b: 20 events are late by 2 min.")));
            assertThat(incidents.list()).singleElement().satisfies(incident -> {
                assertThat(incident.problem()).isEqualTo("1 event is late by 59 s.");
                assertThat(incident.until()).isNull();
            });

            for (int length = 1; length <= 52; length++) {
                incidents.update(List.of(lasting, new Problem(Stage.SOURCE, "x".repeat(length))));
            }
            assertThat(incidents.list())
                    .hasSize(50)
                    .map(Incident::problem)
                    .startsWith("x".repeat(52))
                    .endsWith("xxxx", lasting.text());
        }
    }

    @Test
    void aRenamedTableOrColumnOfAnEnrichmentHasOneMessageFromTheFirstFailureOn() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table ads (id int primary key)");
            rig.withLog(Rig.LOG_PIPELINE + "  enrich: {ad: {query: select id from ads, match: {k: id}}}");
            RelayProcess relay = rig.start("run");
            rig.primary.execute("insert into log (k) values (1)");
            rig.awaitPublished(1);

            for (String rename : List.of("rename id to number", "rename to adverts")) {
                rig.primary.execute("alter table ads " + rename + "; insert into log (k) values (1)");
                Set<String> attempts = new HashSet<>();
                eventually(() -> {
                    attempts.addAll(rig.staging.column("select id from relay.problems"));
                    assertThat(attempts).hasSizeGreaterThan(2);
                });
            }
            String remedy =
                    " does not exist. If that was renamed or dropped, put it back, and delivery goes on by itself."
                            + " Otherwise correct the query in the file, and run: relay setup";
            eventually(() -> assertThat(relay.log().lines().filter(line -> line.contains("WARN")))
                    .map(line -> line.substring(line.indexOf("p: ")))
                    .containsExactly(
                            "p: enrichment ad: the query fails: column \"id\"" + remedy,
                            "p: enrichment ad: the query fails: relation \"ads\"" + remedy));
        }
    }

    @Test
    @Tag("long")
    void anOutageOfStagingIsStoredOnceItIsOverAndOldSamplesGo() throws IOException {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE);
                TcpProxy staging = TcpProxy.to(rig.staging.server().port())) {
            rig.staging.execute("""
                    insert into relay.samples select name, now() - age * interval '1min', 0, '{}'
                    from unnest('{p,gone}'::text[]) name, unnest('{14,20,30}'::int[]) age
                    """);
            rig.configure(staging.route(rig.staging.url()), Rig.LOG_PIPELINE).start("run");
            eventually(() -> assertThat(
                            rig.staging.column(
                                    "select pipeline || round(extract(epoch from now() - taken_at) / 60) from relay.samples order by taken_at"))
                    .containsExactly("p20", "p14", "p0"));

            staging.refuse();
            eventually(() -> assertThat(
                            rig.staging.value("select max(taken_at) < now() - interval '12s' from relay.samples"))
                    .isEqualTo("t"));
            staging.resume();
            eventually(() -> assertThat(
                            rig.staging.column(
                                    "select ended_at - started_at > interval '5s' from relay.incidents where stage = 'staging'"))
                    .containsExactly("t"));
        }
    }

    @Test
    @Tag("long")
    void twoIdleProcessesWriteNothingEvenWithADeadLetterAndSomeoneReadingStatus() throws IOException {
        try (Postgres staging = Postgres.startLocal(18, Map.of("autovacuum", "off"));
                Rig rig = new Rig(staging, staging, SharedServers.kafka())
                        .withLog(Rig.LOG_PIPELINE.replace("$TOPIC", "\"$TOPIC{note}\""))) {
            rig.start("run");
            rig.start("run");
            rig.awaitWorkers(2);
            rig.primary.execute("insert into log (k, note) values (1, ''), (2, 'no topic')");
            eventually(
                    () -> assertThat(rig.staging.column("""
                            select problem from relay.incidents
                            where exists (select from relay.samples where figures -> 'removed_total' = '2')
                            """)).anyMatch(problem -> problem.contains("in dead letters")));

            // The server writes a little WAL by itself, but only Relay would begin a writing transaction.
            String nextTransaction = "select pg_snapshot_xmax(pg_current_snapshot())";
            // Each process still has to record how far the log is delivered.
            AtomicReference<String> last = new AtomicReference<>("");
            await().during(Duration.ofSeconds(10)).atMost(Rig.PATIENCE).until(() -> {
                String now = rig.staging.value(nextTransaction);
                return last.getAndSet(now).equals(now);
            });
            String before = last.get();
            await().during(Duration.ofSeconds(35))
                    .atMost(Rig.PATIENCE.plusSeconds(35))
                    .pollInterval(Duration.ofSeconds(5))
                    .untilAsserted(() -> {
                        assertThat(rig.problems()).contains("in dead letters");
                        assertThat(rig.staging.value(nextTransaction)).isEqualTo(before);
                    });
        }
    }
}
