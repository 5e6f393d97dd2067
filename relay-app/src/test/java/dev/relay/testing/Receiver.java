package dev.relay.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.standardwebhooks.Webhook;
import com.standardwebhooks.exceptions.WebhookVerificationException;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import dev.relay.sandbox.Unchecked;
import dev.relay.sandbox.WebServer;
import java.io.IOException;
import java.net.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A webhook's receiver. It checks signatures with the Standard Webhooks library, and answers 400 to a wrong one. */
public final class Receiver implements AutoCloseable {
    public static final String SECRET = "whsec_cmVsYXkncy1vd24tdGVzdC1zZWNyZXQtMDE=";

    /** The status that stands for hanging up without an answer. */
    public static final int HANG_UP = 0;

    public record Request(String target, HttpHeaders headers, String body, Headers reply) {
        /** Null if it has none. */
        public String header(String name) {
            return headers.firstValue(name).orElse(null);
        }

        public long sequence() {
            return Long.parseLong(header("relay-sequence"));
        }

        /** The body, or the items of a batch. */
        public List<JsonNode> events() {
            JsonNode json = Json.parse(body);
            return json.isArray() ? json.valueStream().toList() : List.of(json);
        }
    }

    public interface Answer {
        int status(Request request) throws InterruptedException;
    }

    private final List<Request> taken = Collections.synchronizedList(new ArrayList<>());
    private final WebServer server = WebServer.start(this::handle);
    private volatile String secret = SECRET;
    private volatile Answer answer = request -> 204;

    public String url() {
        return server.url();
    }

    public void expect(String otherSecret) {
        secret = otherSecret;
    }

    public void answer(Answer status) {
        answer = status;
    }

    /** The requests that it has answered with a success, in the order of those answers. */
    public List<Request> taken() {
        return List.copyOf(taken);
    }

    public List<JsonNode> events() {
        return taken().stream().flatMap(request -> request.events().stream()).toList();
    }

    private void handle(HttpExchange exchange) throws IOException {
        Request request = new Request(
                exchange.getRequestMethod() + " " + exchange.getRequestURI(),
                HttpHeaders.of(exchange.getRequestHeaders(), (name, value) -> true),
                new String(exchange.getRequestBody().readAllBytes(), UTF_8),
                exchange.getResponseHeaders());
        int status = Unchecked.get(() -> isSigned(request) ? answer.status(request) : 400);
        if (status / 100 == 2) {
            taken.add(request);
            exchange.sendResponseHeaders(status, -1);
        } else if (status != HANG_UP) {
            // Some frameworks' error pages do the same.
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody()
                    .write((request.target() + request.headers().map()).getBytes(UTF_8));
        }
    }

    private boolean isSigned(Request request) throws Exception {
        try {
            new Webhook(secret).verify(request.body(), request.headers());
            return true;
        } catch (WebhookVerificationException wrong) {
            return false;
        }
    }

    @Override
    public void close() {
        server.close();
    }
}
