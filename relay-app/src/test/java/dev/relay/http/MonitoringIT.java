package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Looks at the same {@link Troubles} in every way that an operator can. No test changes them. */
class MonitoringIT {
    private static Troubles troubles;
    private static Rig rig;
    private static Served relay;
    private static Prometheus prometheus;

    @BeforeAll
    static void start() {
        troubles = Troubles.start();
        rig = troubles.rig();
        relay = troubles.relay();
        prometheus = Prometheus.scraping(relay);
    }

    @AfterAll
    static void stop() throws IOException {
        prometheus.close();
        troubles.close();
    }

    @Test
    void statusIs503WhileTheProbesStay200() {
        eventually(() -> assertThat(Shipped.values("ops/kubernetes/workers.yaml", "path"))
                .hasSize(3)
                .allMatch(probe -> relay.get(probe.asText()).statusCode() == 200));
        HttpResponse<String> status = relay.get("/status");
        assertThat(status.statusCode()).isEqualTo(503);
        assertThat(status.headers().firstValue("Content-Type")).hasValue("application/json; charset=utf-8");

        eventually(() -> assertThat(relay.status("down").path("problems").toString())
                .contains("over max_backlog_age", "Mend what the workers report"));

        Result command = rig.relay("status", "--json");
        assertThat(command.exitCode()).isOne();
        for (String member : List.of("name", "healthy", "backlog", "dead_letters", "dead_letter_causes")) {
            eventually(() -> assertThat(ofEachPipeline(relay.get("/status").body(), member))
                    .hasSize(Troubles.STUCK.size())
                    .isEqualTo(ofEachPipeline(command.stdout(), member)));
        }
    }

    private static List<JsonNode> ofEachPipeline(String status, String member) {
        return Json.parse(status)
                .path("pipelines")
                .valueStream()
                .map(pipeline -> pipeline.required(member))
                .toList();
    }

    @Test
    void metricsAgreeWithTheTopicsAndWithStaging() {
        eventually(() -> {
            Map<String, Double> metrics = relay.metrics();
            assertThat(metrics.keySet()).allMatch(name -> name.startsWith("relay_"));
            assertThat(metrics)
                    .containsEntry("relay_events_total{pipeline=\"sound\",sink=\"kafka\"}", 30.0)
                    .containsEntry("relay_events_total{pipeline=\"sound\",sink=\"even\"}", 15.0)
                    .containsEntry("relay_events_total{pipeline=\"rejected\",sink=\"kafka\"}", 0.0)
                    .containsEntry("relay_dead_lettered_total{pipeline=\"rejected\",sink=\"kafka\"}", 3.0)
                    .containsEntry("relay_dead_letters{pipeline=\"rejected\"}", 3.0)
                    .containsEntry("relay_backlog_events{pipeline=\"down\"}", 7.0)
                    .containsEntry("relay_backlog_oldest_age_seconds{pipeline=\"sound\"}", 0.0)
                    .containsEntry("relay_healthy{pipeline=\"sound\"}", 1.0)
                    .containsEntry("relay_healthy{pipeline=\"down\"}", 0.0)
                    .containsEntry("relay_workers{pipeline=\"sound\"}", 2.0)
                    .containsEntry("relay_problems{pipeline=\"paused\",stage=\"source\"}", 1.0)
                    .containsEntry("relay_max_wal_held_bytes{pipeline=\"sound\"}", (double) (1 << 30))
                    .containsEntry("relay_retries_total{pipeline=\"down\",stage=\"sink:kafka\"}", 0.0);
            assertThat(metrics.get("relay_replication_lag_seconds{pipeline=\"behind\"}"))
                    .isBetween(3600.0, 4200.0);
            assertThat(metrics).doesNotContainKey("relay_replication_lag_seconds{pipeline=\"sound\"}");
            assertThat(metrics.get("relay_bytes_total{pipeline=\"sound\",sink=\"kafka\"}"))
                    .isBetween(30 * 1400.0, 30 * 1500.0);
            assertThat(List.of(
                            "relay_retries_total{pipeline=\"down\",stage=\"sink:archive\"}",
                            "relay_retries_total{pipeline=\"broken\",stage=\"enrichment\"}",
                            "relay_backlog_oldest_age_seconds{pipeline=\"down\"}",
                            "relay_enrichment_seconds_sum{pipeline=\"sound\"}",
                            "relay_latency_seconds_count{pipeline=\"sound\"}",
                            "relay_replication_lag_bytes{pipeline=\"paused\"}",
                            "relay_wal_held_bytes{pipeline=\"paused\"}",
                            "relay_queue_size_bytes{pipeline=\"down\"}",
                            "relay_staging_size_bytes"))
                    .allSatisfy(name -> assertThat(metrics.get(name)).as(name).isPositive());
        });
        assertThat(rig.published()).hasSize(30);
        assertThat(rig.published(rig.topic + "-even")).hasSize(15);
    }

    @Test
    void deadLettersErrorsAreShownWithoutWhatTheyQuoteOfARow() {
        assertThat(rig.staging.column("select error from relay.dead_letters"))
                .allMatch(error -> error.contains("secret"));

        eventually(() -> assertThat(relay.status("rejected").path("dead_letter_causes"))
                .containsExactly(
                        cause("the row gives its topic an illegal name", 2),
                        cause("the sink's where fails on this row", 1)));
        for (String path : List.of("/status", "/history", "/metrics", "/readyz")) {
            assertThat(relay.get(path).body()).doesNotContain("secret", "payload", "postgresql://");
        }
    }

    private static JsonNode cause(String error, int events) {
        return Json.parse("{\"sink\": \"kafka\", \"error\": \"%s\", \"events\": %d}".formatted(error, events));
    }

    @Test
    void thePageMarksEachStuckStageAndKeepsNamesAndErrorsAsText() {
        try (Browser page = new Browser(relay.page())) {
            eventually(() -> {
                assertThat(page.each("#summary", "innerText")).containsExactly("5 of 6 pipelines unhealthy");
                Troubles.STUCK.forEach(
                        (name, stages) -> assertThat(page.each("[data-pipeline=" + name + "] .stuck", "dataset.stage"))
                                .isEqualTo(name.equals("rejected") ? List.of() : stages));
                assertThat(page.each("[data-pipeline=sound] .stage", "dataset.stage"))
                        .containsExactly("source", "staging", "workers", "enrichment", "sink:kafka", "sink:even");
                assertThat(page.each("[data-pipeline=broken] .problem", "innerText"))
                        .anyMatch(problem -> problem.contains(Troubles.MARKUP));
                assertThat(page.each("[data-pipeline=paused] .problem", "innerText"))
                        .anyMatch(problem -> problem.contains("Run relay setup"));
                assertThat(page.each("[data-pipeline=behind] .stuck", "innerText"))
                        .singleElement()
                        .asString()
                        .containsPattern("lag 6\\d min");
                assertThat(page.each(".causes li > *", "innerText"))
                        .startsWith("2 for kafka", "the row gives its topic an illegal name");
                assertThat(page.each("[data-pipeline=sound] .workers td", "innerText"))
                        .map(cell -> cell.startsWith(relay.process().pid() + "@") ? "this process" : cell)
                        .containsExactlyInAnyOrder("this process", "kafka", "64", "this process", "even", "64");
            });
            assertThat(page.each("img", "src")).isEmpty();
            assertThat(page.each("html", "outerHTML").get(0)).doesNotContain("secret");
            assertThat(page.evaluate("performance.getEntriesByType('resource').map(loaded => loaded.name)"))
                    .isNotEmpty()
                    .allMatch(url -> url.asText().startsWith(relay.page().toString()));
        }
    }

    @Test
    void everyQueryOfTheDashboardAndTheAutoscalerFindsRealSeries() {
        List<String> queries = Shipped.values("ops/monitoring/dashboard.json", "expr").stream()
                .map(query -> query.asText().replace("$pipeline", ".+").replace("$__rate_interval", "1m"))
                .toList();
        eventually(() -> assertThat(queries)
                .isNotEmpty()
                .allSatisfy(
                        query -> assertThat(prometheus.query(query)).as(query).isNotEmpty()));

        // All eight waiting events are in pipelines that fail, which more workers would not help.
        String scaling =
                Shipped.values("ops/kubernetes/autoscaler.yaml", "query").get(0).asText();
        eventually(() -> {
            assertThat(prometheus.query(scaling).get(0).at("/value/1").asText()).isEqualTo("0");
            assertThat(prometheus
                            .query(scaling.replace("> 0", "< 0"))
                            .get(0)
                            .at("/value/1")
                            .asText())
                    .isEqualTo("8");
        });
    }

    @Test
    @Tag("long")
    void alertsRiseForThePipelinesInTrouble() {
        eventually(() -> assertThat(prometheus.query("ALERTS{alertname!='RelayNoWorkers'}"))
                .map(alert -> alert.at("/metric/alertname").asText() + " "
                        + alert.at("/metric/pipeline").asText())
                .containsExactlyInAnyOrder(
                        "RelayProblem paused",
                        "RelayProblem behind",
                        "RelayCaptureBehind behind",
                        "RelayProblem broken",
                        "RelayProblem down",
                        "RelayProblem down",
                        "RelayBacklogOld down",
                        "RelayProblem rejected",
                        "RelayDeadLetters rejected"));
    }

    @Test
    void theManualListsExactlyTheMetricsThatAreServedAndTheRulesUseNoOthers() {
        eventually(() -> assertThat(relay.metrics()).containsKey("relay_staging_size_bytes"));
        List<String> served = relay.get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith("# TYPE ") && !line.contains("_max gauge"))
                .flatMap(line -> Shipped.metricsNamedIn(line).stream())
                .toList();

        assertThat(Shipped.metricsNamedIn(Shipped.text("docs/monitoring.md"))).hasSameElementsAs(served);
        assertThat(Shipped.metricsNamedIn(Shipped.text("ops/monitoring/alerts.yaml")))
                .isSubsetOf(served);
    }

    @Test
    @Tag("long")
    void watchRepeatsTheTableWithRatesAndMarksTheStuckStage() {
        try (RelayProcess watch = rig.start("status", "--watch")) {
            eventually(() -> assertThat(watch.stdout()).containsPattern("(?m)^sound +healthy .* 2 +\\d+ +\\d+$"));
            assertThat(watch.stdout())
                    .contains(
                            "down: source > [! staging] > workers > sink:kafka > [! sink:archive]",
                            "2 dead for kafka: the row gives its topic an illegal name")
                    .containsPattern("(?m)^behind +unhealthy +0 +- +0 +6\\d min")
                    .doesNotContain("\033", "secret");
        }
    }

    @Test
    void onlyReadsOfKnownPathsAreAnswered() {
        assertThat(Served.send("POST", relay.page().resolve("/status")).statusCode())
                .isEqualTo(405);
        assertThat(Served.send("HEAD", relay.page()).statusCode()).isEqualTo(200);
        assertThat(relay.get("/healthz?verbose").statusCode()).isEqualTo(200);
        HttpResponse<String> unknown = relay.get("/health");
        assertThat(unknown.statusCode()).isEqualTo(404);
        assertThat(unknown.body()).contains("/healthz");
        assertThat(relay.process().log().lines()).allMatch(line -> line.matches("\\d{4}-.*Z (INFO|WARN) .*"));
    }

    @Test
    void anAddressThatIsMalformedOrTakenEndsTheProcessBeforeItTakesWork() {
        for (String malformed : List.of("8080", "localhost", "localhost:65536", "http://localhost:8080")) {
            Result refused = rig.relay("run", "--http", malformed);
            assertThat(refused.exitCode()).isEqualTo(2);
            assertThat(refused.stderr()).contains("--http must be HOST:PORT");
        }
        Result taken = rig.relay("run", "--http", relay.page().getAuthority());
        assertThat(taken.exitCode()).isOne();
        assertThat(taken.stderr()).contains("cannot listen on " + relay.page().getAuthority(), "another address");
    }
}
