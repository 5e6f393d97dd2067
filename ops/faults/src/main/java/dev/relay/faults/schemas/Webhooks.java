package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import dev.relay.sandbox.WebServer;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A receiver that reads its requests in the order of {@code relay-sequence}, as docs/http-sink.md says. */
final class Webhooks implements OtherSink {
    private record Request(
            long sequence, String op, @Nullable String key, JsonNode body) {}

    /** By the pipeline's name for a log, and by the schema's and the table's for a mirror. */
    private final Map<List<String>, Queue<Request>> requests = new ConcurrentHashMap<>();

    private final WebServer server = WebServer.start(this::handle);

    @Override
    public String name() {
        return "webhook";
    }

    @Override
    public Map<String, Object> settings(Pipeline pipeline) {
        return Map.of("type", "http", "url", server.url() + "/" + pipeline.name());
    }

    private void handle(HttpExchange exchange) throws IOException {
        Headers headers = exchange.getRequestHeaders();
        JsonNode body = Json.parse(exchange.getRequestBody().readAllBytes());
        String key = headers.getFirst("relay-key");
        List<String> source = headers.containsKey("relay-table")
                ? List.of(
                        body.at("/source/schema").asText(),
                        body.at("/source/table").asText())
                : List.of(exchange.getRequestURI().getPath().substring(1));
        requests.computeIfAbsent(source, first -> new ConcurrentLinkedQueue<>())
                .add(new Request(
                        Long.parseLong(headers.getFirst("relay-sequence")),
                        headers.getFirst("relay-op"),
                        key == null ? null : URLDecoder.decode(key.replace("+", "%2B"), UTF_8),
                        body));
        exchange.sendResponseHeaders(204, -1);
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        boolean log = pipeline.route() == Case.Route.LOG;
        Map<String, JsonNode> rows = new HashMap<>();
        requests
                .getOrDefault(
                        log ? List.of(pipeline.name()) : List.of(table.schema(), table.name()),
                        new ConcurrentLinkedQueue<>())
                .stream()
                .sorted(Comparator.comparingLong(Request::sequence))
                .forEach(request -> {
                    switch (request.op) {
                        case "t" -> rows.clear();
                        case "d" -> rows.remove(key(request, "before", table));
                        default ->
                            rows.put(key(request, "after", table), log ? request.body : request.body.path("after"));
                    }
                });
        return List.copyOf(rows.values());
    }

    /** A key that is too long for its header is taken from the row. */
    private static String key(Request request, String row, SourceTable table) {
        return request.key != null
                ? request.key
                : table.key().stream()
                        .map(request.body.path(row)::path)
                        .toList()
                        .toString();
    }

    @Override
    public void close() {
        server.close();
    }
}
