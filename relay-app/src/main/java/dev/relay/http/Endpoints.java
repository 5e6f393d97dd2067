package dev.relay.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.delivery.Meter;
import dev.relay.failure.Findings;
import dev.relay.failure.Threads;
import dev.relay.monitoring.CombinedStatus;
import dev.relay.monitoring.History;
import dev.relay.monitoring.Placement;
import dev.relay.monitoring.Status;
import dev.relay.monitoring.StatusText;
import dev.relay.postgres.Database;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/** What each path answers. Nothing here runs, and no server is asked, until a request comes. */
public final class Endpoints {
    /** A stale figure is more use than a probe or a scrape that times out, so neither waits longer for a server. */
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final StatusGauges gauges = new StatusGauges(registry);
    private volatile @Nullable Subject subject;
    private volatile boolean fileInForce = true;

    private record Subject(
            Config config,
            CachedRead<Status> status,
            List<CachedRead<List<History>>> histories,
            Map<Database, CachedRead<List<String>>> stagingProblems) {}

    public Endpoints() {
        Gauge.builder("relay.file.in.force", () -> fileInForce ? 1 : 0)
                .description("0 while this process's file has a mistake, or a change that it has yet to take up.")
                .register(registry);
    }

    /**
     * Says what to report on: before {@link #serve}, and again when the process has taken up a changed file.
     *
     * @param stagings those of this process's pipelines, which decide whether it is ready
     * @param allStagings those of the whole file
     */
    public void show(Config config, List<Database> stagings, List<Database> allStagings, CombinedStatus reader) {
        Map<Database, CachedRead<List<String>>> stagingProblems = new LinkedHashMap<>();
        stagings.forEach(staging -> stagingProblems.put(staging, new CachedRead<>(() -> {
            Findings findings = new Findings();
            findings.check(() -> staging.execute("select"));
            return findings.problems();
        })));
        List<CachedRead<List<History>>> histories = allStagings.stream()
                .map(staging -> new CachedRead<>(() -> History.of(staging)))
                .toList();
        subject = new Subject(config, new CachedRead<>(reader::read), histories, stagingProblems);
    }

    public void showFileInForce(boolean inForce) {
        fileInForce = inForce;
    }

    private Subject subject() {
        return requireNonNull(subject);
    }

    public Meter meter(Pipeline pipeline) {
        return new PipelineMeter(registry, pipeline);
    }

    /** Starts serving on {@code HOST:PORT}, and returns the page's URL. */
    public String serve(String address) {
        Map<String, Supplier<Response>> paths = new HashMap<>();
        paths.put("/healthz", () -> Response.text(200, "alive"));
        paths.put("/readyz", this::ready);
        paths.put("/status", this::status);
        paths.put("/history", this::history);
        paths.put("/metrics", this::metrics);
        paths.put("/", file("page.html", "text/html"));
        paths.put("/page.css", file("page.css", "text/css"));
        for (String script : List.of("page.js", "card.js", "charts.js", "dom.js")) {
            paths.put("/" + script, file(script, "text/javascript"));
        }
        return new Listener(paths).listen(address);
    }

    /** Ready if any staging answers. A process that is not ready gets no requests, and could not report on the rest. */
    private Response ready() {
        List<List<String>> problems = Threads.map(
                subject().stagingProblems().entrySet(),
                staging -> staging.getValue().within(TIMEOUT).orElse(List.of(Placement.silence(staging.getKey()))));
        String reasons = problems.stream().flatMap(List::stream).collect(joining("\n"));
        return problems.contains(List.of())
                ? Response.text(200, ("ready\n" + reasons).strip())
                : Response.text(503, reasons);
    }

    private Response status() {
        Status now = subject().status().fresh();
        return new Response(now.healthy() ? 200 : 503, "application/json", StatusText.json(now) + "\n");
    }

    /** Leaves out the pipelines of a staging that does not answer. */
    private Response history() {
        List<History> all =
                Threads.map(
                                subject().histories(),
                                staging -> staging.within(TIMEOUT).orElse(List.of()))
                        .stream()
                        .flatMap(List::stream)
                        .toList();
        return new Response(200, "application/json", StatusText.json(all) + "\n");
    }

    private Response metrics() {
        Subject shown = subject();
        shown.status().within(TIMEOUT);
        synchronized (gauges) {
            shown.status().last().ifPresent(taken -> gauges.show(shown.config(), taken.value(), taken.age()));
            return new Response(200, "text/plain; version=0.0.4", registry.scrape());
        }
    }

    private static Supplier<Response> file(String name, String type) {
        return () ->
                new Response(200, type, Uncheck.get(() -> IOUtils.resourceToString("/dev/relay/http/" + name, UTF_8)));
    }
}
