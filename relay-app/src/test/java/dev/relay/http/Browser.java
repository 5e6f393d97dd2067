package dev.relay.http;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** One tab of headless Chromium, driven through its DevTools protocol. */
final class Browser implements AutoCloseable {
    private final ChildProcess chromium;
    private final WebSocket socket;
    private final BlockingQueue<JsonNode> replies = new LinkedBlockingQueue<>();

    Browser(URI page) {
        Path profile = Scratch.create("chromium").path();
        ProcessBuilder command = new ProcessBuilder(
                "chromium",
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--remote-debugging-port=0",
                "--user-data-dir=" + profile,
                "about:blank");
        if (System.getProperty("user.name").equals("root")) {
            command.command().add("--no-sandbox");
        }
        chromium = new ChildProcess(command);
        Path portFile = profile.resolve("DevToolsActivePort");
        eventually(() -> {
            chromium.requireAlive();
            assertThat(portFile).exists().content().contains("\n");
        });
        String port = Unchecked.get(() -> Files.readAllLines(portFile)).get(0);
        JsonNode tab = Json.parse(Served.send("PUT", URI.create("http://127.0.0.1:" + port + "/json/new"))
                .body());
        socket = HttpClient.newHttpClient()
                .newWebSocketBuilder()
                .buildAsync(URI.create(tab.path("webSocketDebuggerUrl").asText()), new Replies())
                .join();
        open(page);
    }

    void open(URI page) {
        call("Page.navigate", Map.of("url", page.toString()));
    }

    void resize(int width, int height) {
        call(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    /** The value of a JavaScript expression in the page. Missing while the page cannot give one. */
    JsonNode evaluate(String expression) {
        return call("Runtime.evaluate", Map.of("expression", expression, "returnByValue", true))
                .at("/result/result/value");
    }

    /** A property of each element that a selector finds, such as {@code innerText}. */
    List<String> each(String selector, String property) {
        return evaluate("[...document.querySelectorAll(`%s`)].map(found => found.%s)".formatted(selector, property))
                .valueStream()
                .map(JsonNode::asText)
                .toList();
    }

    private JsonNode call(String method, Map<String, Object> parameters) {
        JsonNode request = new ObjectMapper().valueToTree(Map.of("id", 1, "method", method, "params", parameters));
        socket.sendText(request.toString(), true).join();
        JsonNode reply = Unchecked.get(() -> replies.poll(Rig.PATIENCE.toSeconds(), TimeUnit.SECONDS));
        assertThat(reply).as(chromium.log()).isNotNull();
        return reply;
    }

    @Override
    public void close() {
        socket.abort();
        chromium.terminate();
    }

    private final class Replies implements WebSocket.Listener {
        private final StringBuilder text = new StringBuilder();

        @Override
        public CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
            text.append(part);
            if (last) {
                JsonNode message = Json.parse(text.toString());
                text.setLength(0);
                if (message.has("id")) {
                    replies.add(message);
                }
            }
            return WebSocket.Listener.super.onText(from, part, last);
        }
    }
}
