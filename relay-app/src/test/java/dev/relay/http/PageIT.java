package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.WebServer;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The status page in Chromium. */
class PageIT {
    private static final String AUDIT = "large_payments_for_audit";

    private static final String PIPELINES = """
            p:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              enrich: {ad: {query: select id from ads, match: {k: id}}}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
                - {type: kafka, name: large_payments_for_audit, brokers: "$BROKERS", topic: "$TOPIC.audit{note}"}
            shop:
              source: {type: tables, url: "$PRIMARY", include: [public.items]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.items}]
            """;

    private static Rig rig() {
        Rig rig = new Rig();
        rig.primary.execute("create table ads (id int primary key); create table items (id int primary key)");
        return rig.withLog(PIPELINES);
    }

    /** Serves the page under /tools/relay/, and nothing elsewhere. */
    private static WebServer proxy(Served relay) {
        return WebServer.start(exchange -> {
            String path = exchange.getRequestURI().getPath();
            if (!path.startsWith("/tools/relay/")) {
                exchange.sendResponseHeaders(404, -1);
                return;
            }
            HttpResponse<String> answer = relay.get(path.substring("/tools/relay".length()));
            exchange.getResponseHeaders().putAll(answer.headers().map());
            byte[] body = answer.body().getBytes(UTF_8);
            exchange.sendResponseHeaders(answer.statusCode(), body.length);
            exchange.getResponseBody().write(body);
        });
    }

    private static String text(Browser page, String selector) {
        return String.join("\n", page.each(selector, "innerText"));
    }

    @Test
    void aProcessThatStartsAfterAnIncidentShowsItsTimesAndTheRatesFromBehindAProxy() throws IOException {
        try (Rig rig = rig()) {
            RelayProcess first = rig.start("run");
            eventually(() -> assertThat(rig.staging.number("select count(distinct pipeline) from relay.samples"))
                    .isEqualTo(2));
            rig.primary.execute(
                    "insert into log (k, note) values (1, ''); insert into items select generate_series(1, 50)");
            rig.awaitPublished(1);

            Instant broken = Instant.now();
            rig.primary.execute("alter table ads rename to adverts; insert into log (k, note) values (1, '')");
            eventually(() -> assertThat(first.log()).contains("relation \"ads\" does not exist"));
            Instant mended = Instant.now();
            rig.primary.execute("alter table adverts rename to ads");
            eventually(() -> assertThat(rig.staging.number("""
                            select count(*) from relay.samples where pipeline = 'shop' and figures -> 'removed_total' = '50'
                            """)).isPositive());
            eventually(() -> assertThat(rig.staging.column(
                            "select ended_at is null from relay.incidents where stage = 'enrichment'"))
                    .containsExactly("f"));
            first.terminate();

            try (WebServer proxy = proxy(Served.start(rig));
                    Browser page = new Browser(URI.create(proxy.url() + "/tools/relay/"))) {
                eventually(() -> assertThat(text(page, "#summary")).isEqualTo("2 pipelines healthy"));
                String past = "[data-pipeline=p] .history .ended";
                assertThat(text(page, past)).contains("Enrichment", "relation \"ads\" does not exist", "put it back");
                List<Instant> times = page.each(past + " time", "dateTime").stream()
                        .map(Instant::parse)
                        .toList();
                assertThat(times.get(0)).isBetween(broken, mended);
                assertThat(times.get(1)).isBetween(mended, Instant.now());

                assertThat(page.each("[data-pipeline=shop] .stage", "dataset.stage"))
                        .containsExactly("source", "staging", "workers", "sink:kafka");
                assertThat(text(page, "[data-pipeline=shop] [data-stage=source]"))
                        .contains("Source · tables", "public.items", "WAL held");
                assertThat(page.each(
                                "[data-pipeline=shop] figure:first-child .line",
                                "getBBox().width > 0 && found.getBBox().y < 100"))
                        .containsExactly("true", "true");
            }
        }
    }

    @Test
    void aPhoneShowsEachSinksBacklogItsDeadLettersLiveTextAndThatTheProcessHasFrozen() throws IOException {
        try (Rig rig = rig()) {
            Served relay = Served.start(rig);
            try (Browser page = new Browser(relay.page())) {
                page.resize(390, 700);
                rig.relay("pause", "p", "--sink", "kafka").orThrow();
                rig.primary.execute("insert into log (k, note) values (1, ''), (2, ''), (987654321, 'no topic')");
                String paused = "[data-pipeline=p] [data-stage='sink:kafka']";
                eventually(() -> {
                    assertThat(text(page, paused)).contains("paused", "3 waiting · oldest");
                    assertThat(text(page, "[data-stage='sink:" + AUDIT + "']"))
                            .contains("0 waiting · has dead letters")
                            .doesNotContain("paused");
                    assertThat(page.each("[data-pipeline=p] figure:nth-child(2) b", "innerText"))
                            .containsExactlyInAnyOrder("kafka 3", AUDIT + " 0");
                });
                assertThat(page.each(".stuck", "dataset.stage")).isEmpty();
                assertThat(page.each("[data-pipeline=p] code", "innerText"))
                        .containsExactly(
                                "relay dead list p",
                                "relay dead show p --key KEY",
                                "relay dead retry p",
                                "relay dead discard p --key KEY --first",
                                "relay resume p --sink kafka");
                assertThat(page.each("html", "outerHTML").get(0)).doesNotContain("987654321", "no topic");
                assertThat(page.each(".causes span", "offsetWidth > 200")).containsExactly("true");
                assertThat(page.each("html", "scrollWidth <= 390")).containsExactly("true");

                page.evaluate(
                        "getSelection().selectAllChildren(document.querySelector(`%s .figure`))".formatted(paused));
                rig.primary.execute("insert into log (k, note) values (3, '')");
                eventually(() -> assertThat(text(page, paused)).contains("4 waiting"));
                assertThat(page.evaluate("getSelection().toString()").asText()).isEqualTo(rig.topic);

                page.evaluate("scrollTo(0, document.body.scrollHeight)");
                relay.process().freeze();
                Instant frozen = Instant.now();
                eventually(() -> assertThat(text(page, "#summary")).startsWith("Stale"));
                assertThat(Duration.between(frozen, Instant.now())).isLessThan(Duration.ofSeconds(10));
                assertThat(page.evaluate("scrollY").asInt()).isPositive();
                assertThat(page.each("#summary", "getBoundingClientRect().top >= 0"))
                        .containsExactly("true");
                assertThat(page.each("h2", "innerText")).containsExactly("pstale", "shopstale");
                relay.process().thaw();
                eventually(() -> assertThat(text(page, "#summary")).isEqualTo("1 of 2 pipelines unhealthy"));
            }
        }
    }

    @Test
    @Tag("long")
    void theChartsHaveAGapWhereNoProcessWasWatching() throws IOException {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            Served relay = Served.start(rig);
            try (Browser page = new Browser(relay.page())) {
                eventually(() -> {
                    rig.primary.execute("insert into log (k) select generate_series(1, 10)");
                    assertThat(text(page, "figure:first-child b")).matches("in [1-9].*\nout [1-9].*");
                    assertThat(rig.staging.number("select count(*) from relay.samples"))
                            .isGreaterThan(2);
                });
                String pieces = "getAttribute('d').split('M').length - 1";
                assertThat(page.each(".line", pieces)).containsExactly("1", "1", "1");

                relay.process().freeze();
                eventually(() -> assertThat(
                                rig.staging.value("select max(taken_at) < now() - interval '12s' from relay.samples"))
                        .isEqualTo("t"));
                relay.process().thaw();
                eventually(() -> assertThat(page.each(".line", pieces)).containsExactly("2", "2", "2"));

                relay.process().kill();
                eventually(() -> assertThat(text(page, "#summary")).startsWith("Stale"));
            }
        }
    }
}
