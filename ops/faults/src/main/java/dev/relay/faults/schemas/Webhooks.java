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

    /** By the pipeline's name for a log, and by the table's for a mirror. Quotes are left out of a name. */
    private final Map<String, Queue<Request>> requests = new ConcurrentHashMap<>();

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
        String table = headers.getFirst("relay-table");
        String source = table != null
                ? decoded(table).replace("\"", "")
                : exchange.getRequestURI().getPath().substring(1);
        requests.computeIfAbsent(source, first -> new ConcurrentLinkedQueue<>())
                .add(new Request(
                        Long.parseLong(headers.getFirst("relay-sequence")),
                        headers.getFirst("relay-op"),
                        key == null ? null : decoded(key),
                        body));
        exchange.sendResponseHeaders(204, -1);
    }

    private static String decoded(String header) {
        return URLDecoder.decode(header.replace("+", "%2B"), UTF_8);
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        boolean log = pipeline.route() == Case.Route.LOG;
        Map<String, JsonNode> rows = new HashMap<>();
        requests
                .getOrDefault(
                        log ? pipeline.name() : (table.schema() + "." + table.name()).replace("\"", ""),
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

    /** A key that is too long for its header is taken from the row. A delete with no envelope has the key as its body. */
    private static String key(Request request, String side, SourceTable table) {
        JsonNode row = request.body.has("source") ? request.body.path(side) : request.body;
        return request.key != null
                ? request.key
                : table.key().stream().map(row::path).toList().toString();
    }

    @Override
    public void close() {
        server.close();
    }
}
