package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Unchecked;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A packaged {@code relay run --http}, on the port that it chose and logged. */
public record Served(RelayProcess process, URI page) {
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final Pattern ADDRESS = Pattern.compile("http://127.0.0.1:\\d+/");

    public static Served start(Rig rig) {
        return of(rig.start("run", "--http", "127.0.0.1:0"));
    }

    /** A process that was started with {@code --http 127.0.0.1:0}. */
    public static Served of(RelayProcess process) {
        eventually(() -> assertThat(process.log()).containsPattern(ADDRESS));
        return new Served(
                process,
                URI.create(ADDRESS.matcher(process.log())
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group()));
    }

    static HttpResponse<String> send(String method, URI uri) {
        HttpRequest request = HttpRequest.newBuilder(uri)
                .method(method, HttpRequest.BodyPublishers.noBody())
                .timeout(Rig.PATIENCE)
                .build();
        return Unchecked.get(() -> CLIENT.send(request, HttpResponse.BodyHandlers.ofString()));
    }

    public HttpResponse<String> get(String path) {
        return send("GET", page.resolve(path));
    }

    public JsonNode status(String pipeline) {
        return Json.parse(get("/status").body())
                .path("pipelines")
                .valueStream()
                .filter(status -> status.path("name").asText().equals(pipeline))
                .findAny()
                .orElseThrow();
    }

    /** Each series with its labels, as the text format writes them. */
    public Map<String, Double> metrics() {
        return get("/metrics")
                .body()
                .lines()
                .filter(line -> !line.startsWith("#"))
                .collect(Collectors.toMap(
                        line -> line.substring(0, line.lastIndexOf(' ')),
                        line -> Double.valueOf(line.substring(line.lastIndexOf(' ')))));
    }
}
