package dev.relay.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Stands in front of a search server, so that bulk requests can be recorded, held back or refused. */
public final class SearchProxy implements AutoCloseable {
    /** The target is the path and the query. */
    public record Request(String method, String target, String body) {}

    public record Answer(int status, String body) {}

    /** It may wait, and may call {@link #forward}. */
    public interface BulkHandler {
        Answer answer(Request bulk) throws InterruptedException;
    }

    private final SearchServer server;
    private final Set<String> logins = ConcurrentHashMap.newKeySet();
    private final WebServer front = WebServer.start(this::handle);
    private volatile BulkHandler bulks = this::forward;

    public SearchProxy(SearchServer server) {
        this.server = server;
    }

    /** The members of a sink's YAML mapping that lead here. */
    public String sinkSettings() {
        return "type: %s, url: \"%s\"".formatted(server, front.url());
    }

    /** The Authorization headers that requests have had. The proxy itself logs in as the superuser. */
    public Set<String> logins() {
        return Set.copyOf(logins);
    }

    public void onBulk(BulkHandler handler) {
        bulks = handler;
    }

    public Answer forward(Request request) {
        HttpResponse<String> reply = server.send(request.method(), request.target(), request.body());
        return new Answer(reply.statusCode(), reply.body());
    }

    private void handle(HttpExchange exchange) throws IOException {
        logins.add(String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")));
        Request request = new Request(
                exchange.getRequestMethod(),
                exchange.getRequestURI().toString(),
                new String(exchange.getRequestBody().readAllBytes(), UTF_8));
        Answer answer =
                Unchecked.get(() -> request.target().contains("/_bulk") ? bulks.answer(request) : forward(request));
        exchange.sendResponseHeaders(answer.status(), 0);
        exchange.getResponseBody().write(answer.body().getBytes(UTF_8));
    }

    @Override
    public void close() {
        front.close();
    }
}
