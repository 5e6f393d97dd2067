package dev.relay.httpclient;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import dev.relay.config.HttpUrl;
import dev.relay.failure.Threads;
import dev.relay.sandbox.Certificate;
import dev.relay.sandbox.WebServer;
import java.io.IOException;
import java.net.http.HttpHeaders;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpServiceTest {
    private static HttpService service(String url, @Nullable String caFile, Duration timeout) {
        return new HttpService("the server", HttpUrl.parse(url), caFile, timeout, 1000);
    }

    private static Reply get(String url, @Nullable String caFile) {
        return service(url, caFile, Duration.ofSeconds(60)).send("GET", "", Map.of(), null);
    }

    private static void echo(HttpExchange exchange) throws IOException {
        exchange.sendResponseHeaders(200, 0);
        exchange.getResponseBody()
                .write((exchange.getRequestURI() + " "
                                + exchange.getRequestHeaders().get("Authorization"))
                        .getBytes(UTF_8));
    }

    @Test
    void aLoginInTheUrlIsSentAsAHeaderUnlessAnotherIsGiven() {
        try (WebServer server = WebServer.start(HttpServiceTest::echo)) {
            String url = server.url().replace("//", "//me:p@ss#é@") + "/a b/?token=5%";
            HttpService service = service(url, null, Duration.ofSeconds(60));

            assertThat(service.send("GET", "", Map.of(), null).text())
                    .isEqualTo("/a%20b/?token=5%25 [Basic "
                            + Base64.getEncoder().encodeToString("me:p@ss#é".getBytes(UTF_8)) + "]");
            assertThat(service.send("PUT", "/c?d=1", Map.of("authorization", "ApiKey k"), new byte[1])
                            .text())
                    .isEqualTo("/a%20b/c?d=1&token=5%25 [ApiKey k]");
            assertThat(service).hasToString("the server at " + server.url());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "hooks.example.com/hunter2, not an HTTP address",
        "ftp://me:hunter2@host, not an HTTP address",
        "https://me:hunter2@a/b@host/path, several @",
        "https://me:hunter2@my_host, host name",
        "https://me:hunter2@host:70000, port"
    })
    void aBadUrlIsRefusedWithoutBeingQuoted(String url, String reason) {
        assertThatThrownBy(() -> HttpUrl.parse(url))
                .hasMessageContaining(reason)
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void aCertificateMustComeFromATrustedAuthorityAndNameTheHost() {
        Certificate certificate = Certificate.of("server");
        String caFile = certificate.file().toString();
        try (WebServer server = WebServer.start(certificate, HttpServiceTest::echo)) {
            assertThat(get(server.url(), caFile).status()).isEqualTo(200);
            assertThatThrownBy(() -> get(server.url(), null)).hasMessageContaining("not trusted");
            assertThatThrownBy(() -> get(server.url().replace("127.0.0.1", "localhost"), caFile))
                    .hasMessageContaining("for another host");
            service(server.url(), caFile, Duration.ofSeconds(60)).connect();
            assertThatThrownBy(service(server.url(), null, Duration.ofSeconds(60))::connect)
                    .hasMessageContaining("not trusted");
            assertThatThrownBy(
                            service(server.url().replace("127.0.0.1", "localhost"), caFile, Duration.ofSeconds(60))
                                    ::connect)
                    .hasMessageContaining("for another host");
            assertThatThrownBy(() -> get(server.url(), caFile + ".missing"))
                    .hasMessageContaining("cannot read certificates");
        }
    }

    @ParameterizedTest
    @CsvSource({"307, redirect", "401, login", "404, path", "503, HTTP 503"})
    void aRefusalTakesOneRequestAndIsExplainedWithoutSecrets(int status, String hint) {
        AtomicInteger requests = new AtomicInteger();
        try (WebServer server = WebServer.start(exchange -> {
            requests.incrementAndGet();
            exchange.getResponseHeaders().set("Location", "/hunter2/moved");
            exchange.sendResponseHeaders(status, 7);
            exchange.getResponseBody().write("hunter2".getBytes(UTF_8));
        })) {
            HttpService service = service(server.url() + "/hunter2?key=hunter2", null, Duration.ofSeconds(60));

            assertThat(service.failure(service.send("GET", "", Map.of(), null)))
                    .hasMessageContaining(hint)
                    .hasMessageNotContaining("hunter2");
            assertThat(requests).hasValue(1);
        }
    }

    @Test
    void largeBodiesCrossTlsWholeFromManyThreadsAtOnce() {
        Certificate certificate = Certificate.of("server");
        try (WebServer server = WebServer.start(certificate, exchange -> {
            byte[] body = exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        })) {
            HttpService service = new HttpService(
                    "the server",
                    HttpUrl.parse(server.url()),
                    certificate.file().toString(),
                    Duration.ofSeconds(60),
                    4 << 20);

            assertThat(Threads.map(List.of(1, 2, 3, 4, 5, 6), seed -> {
                        byte[] body = new byte[seed << 18];
                        new Random(seed).nextBytes(body);
                        return Arrays.equals(
                                body, service.send("POST", "", Map.of(), body).body());
                    }))
                    .containsOnly(true);
        }
    }

    @Test
    void anEndlessBodyIsCutAtTheLimit() {
        try (WebServer server = WebServer.start(exchange -> {
            exchange.sendResponseHeaders(200, 0);
            while (true) {
                exchange.getResponseBody().write(new byte[4096]);
            }
        })) {
            Reply reply = get(server.url(), null);

            assertThat(reply.body()).hasSize(1000);
            assertThat(reply.isCut()).isTrue();
        }
    }

    @Test
    void theTimeoutEndsTheWaitForHeadersAndForABody() {
        try (WebServer server = WebServer.start(exchange -> {
            if (exchange.getRequestURI().getPath().equals("/body")) {
                exchange.sendResponseHeaders(200, 10);
                exchange.getResponseBody().flush();
            }
            while (!Thread.currentThread().isInterrupted()) {
                LockSupport.park();
            }
        })) {
            HttpService service = service(server.url(), null, Duration.ofSeconds(1));

            assertThatThrownBy(() -> service.send("GET", "/headers", Map.of(), null))
                    .hasMessageEndingWith("did not answer within 1 s.");
            assertThat(service.send("GET", "/body", Map.of(), null).isCut()).isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"120|120", "Fri, 31 Dec 1999 23:59:59 GMT|59", "Fri, 31 Dec 1999 20:00:00 GMT|0", "-5|0", "soon|0"
            })
    void retryAfterIsSecondsOrADateOnTheServersClock(String value, long seconds) {
        HttpHeaders headers = HttpHeaders.of(
                Map.of("Retry-After", List.of(value), "Date", List.of("Fri, 31 Dec 1999 23:59:00 GMT")),
                (name, text) -> true);

        assertThat(new Reply(429, headers, new byte[0], false).retryAfter()).hasSeconds(seconds);
    }
}
