package dev.relay.http;

import org.apache.commons.io.function.Uncheck;
import org.apache.commons.io.IOUtils;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.delivery.Meter;
import dev.relay.failure.Findings;
import dev.relay.failure.Threads;
import dev.relay.monitoring.CombinedStatus;
import dev.relay.monitoring.Placement;
import dev.relay.monitoring.Status;
import dev.relay.monitoring.StatusText;
import dev.relay.postgres.Database;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** What each path answers. Nothing here runs, and no server is asked, until a request comes. */
public final class Endpoints {
    /** A probe or a scrape that times out tells less than a late figure does, so neither waits for a silent server. */
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Reading<Status> status;
    private final Map<Database, Reading<List<String>>> stagingTrouble = new LinkedHashMap<>();
    private final StatusGauges gauges;

    public Endpoints(Config config, List<Database> stagings, CombinedStatus reader) {
        this.status = new Reading<>(reader::read);
        stagings.forEach(staging -> stagingTrouble.put(staging, new Reading<>(() -> {
            Findings findings = new Findings();
            findings.check(() -> staging.execute("select"));
            return findings.problems();
        })));
        this.gauges = new StatusGauges(registry, config);
    }

    public Meter meter(Pipeline pipeline) {
        return new PipelineMeter(registry, pipeline);
    }

    /** Starts serving on {@code HOST:PORT}, and returns the page's URL. */
    public String serve(String address) {
        return new Listener(Map.of(
                        "/healthz",
                        () -> Response.text(200, "alive"),
                        "/readyz",
                        this::ready,
                        "/status",
                        this::status,
                        "/metrics",
                        this::metrics,
                        "/",
                        file("page.html", "text/html"),
                        "/page.css",
                        file("page.css", "text/css"),
                        "/page.js",
                        file("page.js", "text/javascript")))
                .listen(address);
    }

    /** One staging is enough, since a process that is not ready is cut off from those who ask for the others' status. */
    private Response ready() {
        List<List<String>> troubles = Threads.map(
                stagingTrouble.entrySet(),
                staging -> staging.getValue().within(PATIENCE).orElse(List.of(Placement.silence(staging.getKey()))));
        String reasons = troubles.stream().flatMap(List::stream).collect(joining("\n"));
        return troubles.contains(List.of())
                ? Response.text(200, ("ready\n" + reasons).strip())
                : Response.text(503, reasons);
    }

    private Response status() {
        Status now = status.fresh();
        return new Response(now.healthy() ? 200 : 503, "application/json", StatusText.json(now) + "\n");
    }

    private Response metrics() {
        status.within(PATIENCE);
        synchronized (gauges) {
            status.last().ifPresent(taken -> gauges.show(taken.value(), taken.age()));
            return new Response(200, "text/plain; version=0.0.4", registry.scrape());
        }
    }

    private static Supplier<Response> file(String name, String type) {
        return () -> new Response(200, type, Uncheck.get(() -> IOUtils.resourceToString("/dev/relay/http/" + name, UTF_8)));
    }
}
