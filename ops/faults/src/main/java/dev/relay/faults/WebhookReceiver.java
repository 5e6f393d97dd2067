package dev.relay.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.WebServer;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the newest row of each key, and ignores late requests, as docs/http-sink.md tells a receiver to. Now and then it
 * fails a request, before or after it has acted on it.
 */
final class WebhookReceiver implements SinkServer {
    private static final int FAILS_ONE_IN = 200;

    /** A deleted key has no row. */
    private record Version(long sequence, @Nullable JsonNode row) {}

    private final Map<String, Map<String, Version>> tables = new HashMap<>();
    private final Map<String, Long> truncated = new HashMap<>();
    private final List<Arrival> ledger = new ArrayList<>();
    private final Random random = new Random(1);
    private final WebServer server = WebServer.start(this::handle);
    private final TcpProxy proxy = TcpProxy.to(server.port());

    @Override
    public String name() {
        return "webhook";
    }

    @Override
    public TcpProxy proxy() {
        return proxy;
    }

    @Override
    public String mirrorSink() {
        return "type: http, url: \"http://127.0.0.1:" + proxy.port() + "\"";
    }

    @Override
    public String ledgerSink() {
        return mirrorSink() + ", batch: 200";
    }

    @Override
    public String documentsSink(String table) {
        return mirrorSink() + ", headers: {X-Documents: {text: " + table + "}}";
    }

    private void handle(HttpExchange exchange) throws IOException {
        JsonNode body = RowJson.parse(exchange.getRequestBody().readAllBytes());
        int luck = random.nextInt(2 * FAILS_ONE_IN);
        if (luck > 0) {
            accept(exchange.getRequestHeaders(), body);
        }
        exchange.sendResponseHeaders(luck > 1 ? 204 : 503, -1);
    }

    private synchronized void accept(Headers headers, JsonNode body) {
        long sequence = Long.parseLong(headers.getFirst("relay-sequence"));
        if (body.isArray()) {
            for (JsonNode event : body) {
                String account = event.path("account").asText();
                if (put(Ledger.TOPIC, account, new Version(sequence, event))) {
                    Row row = RowJson.row(event.toString().getBytes(UTF_8));
                    ledger.add(new Arrival(
                            0,
                            account,
                            Long.toString(row.id()),
                            row,
                            event.at("/owner/version").asLong()));
                }
            }
            return;
        }
        String documents = headers.getFirst("X-Documents");
        String table = documents != null ? documents : body.at("/source/table").asText();
        String op = headers.getFirst("relay-op");
        if (op.equals("t")) {
            truncated.merge(table, sequence, Math::max);
            keys(table).values().removeIf(version -> version.sequence < sequence);
        } else {
            JsonNode after = documents != null ? body : body.path("after");
            String key = URLDecoder.decode(headers.getFirst("relay-key").replace("+", "%2B"), UTF_8);
            put(table, key, new Version(sequence, op.equals("d") ? null : after));
        }
    }

    /** Returns false for a request that has come late. */
    private boolean put(String table, String key, Version version) {
        Version present = keys(table).get(key);
        if (version.sequence < Math.max(truncated.getOrDefault(table, 0L), present == null ? 0 : present.sequence)) {
            return false;
        }
        keys(table).put(key, version);
        return true;
    }

    private Map<String, Version> keys(String table) {
        return tables.computeIfAbsent(table, name -> new HashMap<>());
    }

    @Override
    public synchronized List<JsonNode> rows(String table, Map<String, String> types) {
        return keys(table).values().stream()
                .map(Version::row)
                .filter(Objects::nonNull)
                .toList();
    }

    /** Checks each of the ledger's events that it has acted on, as if it were a topic. */
    synchronized Tally check(List<Row> committed) {
        Checker checker = new Checker(committed);
        ledger.forEach(checker::accept);
        return checker.finish();
    }

    @Override
    public void close() {
        proxy.close();
        server.close();
    }
}
