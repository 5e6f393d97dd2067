package dev.relay.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The JDK's HTTP server, answering GET and HEAD on a fixed set of paths. It lives as long as the process. */
record Listener(Map<String, Supplier<Response>> paths) {
    private static final Pattern ADDRESS = Pattern.compile("(\\[[^]]+]|[^:/\\s]+):(\\d{1,5})");

    /** The page may load its own files and read its own status, and nothing else. */
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
            + " img-src data:; base-uri 'none'; form-action 'none'";

    /** The server has these only as system properties. Without them, stalled clients keep their threads for ever. */
    private static final Map<String, String> LIMITS = Map.of(
            "sun.net.httpserver.maxReqTime", "10",
            "sun.net.httpserver.maxRspTime", "120",
            "sun.net.httpserver.nodelay", "true",
            "jdk.httpserver.maxConnections", "256");

    /** Returns the URL, which has the chosen port if the address has port 0. */
    String listen(String address) {
        Matcher parts = ADDRESS.matcher(address);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65_535) {
            throw Failure.usage("--http must be HOST:PORT, such as localhost:8080, or 0.0.0.0:8080 in a container.");
        }
        InetSocketAddress socket = new InetSocketAddress(parts.group(1), Integer.parseInt(parts.group(2)));
        if (socket.isUnresolved()) {
            throw Failure.usage("--http: the host " + parts.group(1) + " is unknown. Name one of this machine's.");
        }
        LIMITS.forEach(System.getProperties()::putIfAbsent);
        try {
            HttpServer server = HttpServer.create(socket, 0);
            // A thread for each request, so that /healthz never queues behind a status that waits for a server.
            server.setExecutor(Executors.newCachedThreadPool(Threads.named("http")));
            server.createContext("/", this::answer);
            server.start();
            return "http://" + parts.group(1) + ":" + server.getAddress().getPort() + "/";
        } catch (IOException refused) {
            throw Failure.needsPerson(
                    "cannot listen on " + address + ": " + refused.getMessage() + ". Give --http another address.");
        }
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            Response response = head || exchange.getRequestMethod().equals("GET")
                    ? get(exchange.getRequestURI().getPath())
                    : Response.text(405, "Relay's endpoints are read-only: use GET.");
            Headers headers = exchange.getResponseHeaders();
            headers.set("Allow", "GET, HEAD");
            headers.set("Cache-Control", "no-store");
            headers.set("Content-Security-Policy", POLICY);
            headers.set("Content-Type", response.type() + "; charset=utf-8");
            headers.set("X-Content-Type-Options", "nosniff");
            byte[] body = response.body().getBytes(UTF_8);
            exchange.sendResponseHeaders(response.code(), head ? -1 : body.length);
            if (!head) {
                exchange.getResponseBody().write(body);
            }
        }
    }

    private Response get(String path) {
        Supplier<Response> endpoint = paths.get(path);
        try {
            return endpoint == null
                    ? Response.text(404, "No such path. There are: " + String.join(" ", new TreeSet<>(paths.keySet())))
                    : endpoint.get();
        } catch (RuntimeException failed) {
            return Response.text(503, Failure.of(failed).text());
        }
    }
}
