package dev.relay.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One node of OpenSearch or Elasticsearch on the loopback address, with a plain client for it. */
public final class SearchServer implements AutoCloseable {
    public static final String SUPERUSER = "admin";
    public static final String PASSWORD = "sandbox-secret";

    /** It starts in a fraction of the time, and indexes more slowly. */
    private static final String QUICK_START = "-Xmx512m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch";

    private static final JsonMapper EXACT = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNumberLength(Integer.MAX_VALUE)
                            .build())
                    .build())
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();

    private final int port = Ports.free();
    private final Map<String, String> passwords = new TreeMap<>(Map.of(SUPERUSER, PASSWORD));
    private final Map<String, String> roles = new TreeMap<>();
    private final Scratch home = Scratch.create("search");
    private final String product;
    private final @Nullable Certificate certificate;
    private final HttpClient client;
    private final Daemon daemon;

    /** Without logins or TLS. */
    public static SearchServer openSearch() {
        return new SearchServer("opensearch", QUICK_START, null);
    }

    /** The same, with the optimizing compiler and a larger heap. */
    public static SearchServer openSearchAtFullSpeed() {
        return new SearchServer("opensearch", "-Xmx1g", null);
    }

    /** It requires TLS and a login. */
    public static SearchServer securedElasticsearch() {
        return new SearchServer("elasticsearch", QUICK_START, Certificate.of("search"));
    }

    private SearchServer(String product, String jvmOptions, @Nullable Certificate certificate) {
        this.product = product;
        this.certificate = certificate;
        String settings = """
                discovery.type: single-node
                network.host: 127.0.0.1
                http.port: %d
                transport.port: %d
                http.max_content_length: 10mb
                cluster.routing.allocation.disk.threshold_enabled: false
                path.repo: snapshots
                """.formatted(port, Ports.free());
        Map<String, String> files = new HashMap<>();
        HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
        if (certificate != null) {
            settings += "xpack.security.http.ssl: {enabled: true, certificate: tls.crt, key: tls.key}\n";
            files.putAll(Map.of("tls.crt", certificate.pem(), "tls.key", certificate.keyPem()));
            settings += "resource.reload.interval.high: 200ms\n";
            files.putAll(accountFiles());
            builder.sslContext(certificate.trusted());
        }
        files.put(product + ".yml", settings);
        String heap = jvmOptions.replaceFirst("-Xmx(\\w+)", "-Xms$1 $0");
        files.put(
                "jvm.options", (heap + " -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir=logs").replace(' ', '\n'));
        this.client = builder.build();
        this.daemon = SearchDistribution.start(product, home, files);
        daemon.await(
                product,
                () -> send("GET", "/_cluster/health?wait_for_status=yellow", "").statusCode() == 200);
    }

    /**
     * Makes or changes a user of Elasticsearch, with a role's JSON. This build cannot create the index in which the
     * server's API keeps users and API keys, so they are kept in files.
     */
    public synchronized void grant(String user, String password, String role) {
        // The mark shows when the server has read the new role.
        String mark = "mark" + System.nanoTime();
        passwords.put(user, password);
        roles.put(
                user,
                role.replaceFirst("\\{", "{\"run_as\": [\"" + mark + "\"], ").replace('\n', ' '));
        accountFiles().forEach((name, text) -> home.write("config/" + name, text));
        daemon.await(
                user,
                () -> send(user + ":" + password, "GET", "/_security/user/_privileges", "")
                        .body()
                        .contains(mark));
    }

    private Map<String, String> accountFiles() {
        return Map.of(
                "users", lines(passwords, "%s:%s\n"),
                "users_roles", "superuser:" + SUPERUSER + "\n" + lines(roles, "%1$s:%1$s\n"),
                "roles.yml", lines(roles, "%s: %s\n"));
    }

    private static String lines(Map<String, String> entries, String format) {
        return entries.entrySet().stream()
                .map(entry -> format.formatted(entry.getKey(), entry.getValue()))
                .collect(joining());
    }

    public int port() {
        return port;
    }

    /** Null unless it requires TLS. */
    public @Nullable Certificate certificate() {
        return certificate;
    }

    /** With no login. */
    public String address() {
        return (certificate == null ? "http" : "https") + "://127.0.0.1:" + port;
    }

    /** The members of a sink's YAML mapping that lead here, as the superuser. */
    public String sinkSettings() {
        return certificate == null
                ? "type: %s, url: \"%s\"".formatted(product, address())
                : "type: %s, url: \"https://%s:%s@127.0.0.1:%d\", ca_file: \"%s\""
                        .formatted(product, SUPERUSER, PASSWORD, port, certificate.file());
    }

    /** A request by the superuser. */
    public HttpResponse<String> send(String method, String path, String body) {
        return send(SUPERUSER + ":" + PASSWORD, method, path, body);
    }

    private HttpResponse<String> send(String userAndPassword, String method, String path, String body) {
        String login = Base64.getEncoder().encodeToString(userAndPassword.getBytes(UTF_8));
        HttpRequest request = HttpRequest.newBuilder(URI.create(address() + path))
                .header("Authorization", "Basic " + login)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body))
                .build();
        return Unchecked.get(() -> client.send(request, HttpResponse.BodyHandlers.ofString()));
    }

    /** Like {@link #send}, but it must succeed. The reply's numbers are exact. */
    public JsonNode call(String method, String path, String body) {
        HttpResponse<String> reply = send(method, path, body);
        if (reply.statusCode() >= 300) {
            throw new IllegalStateException(method + " " + path + ": " + reply.body());
        }
        return Unchecked.get(() -> EXACT.readTree(reply.body()));
    }

    /** The source of each document that an index has by now, by its id. An index that does not exist has none. */
    public Map<String, JsonNode> documents(String index) {
        try {
            return scroll(index);
        } catch (IllegalStateException failure) {
            if (!String.valueOf(failure.getMessage()).contains("search_context_missing_exception")) {
                throw failure;
            }
            // A rebuild replaced the index behind this name while it was being read.
            return scroll(index);
        }
    }

    private Map<String, JsonNode> scroll(String index) {
        String path = "/" + URLEncoder.encode(index, UTF_8);
        call("POST", path + "/_refresh?ignore_unavailable=true", "");
        Map<String, JsonNode> documents = new TreeMap<>();
        JsonNode page = call("POST", path + "/_search?scroll=1m&size=5000&sort=_doc&ignore_unavailable=true", "");
        while (!page.at("/hits/hits").isEmpty()) {
            page.at("/hits/hits").forEach(hit -> documents.put(hit.path("_id").asText(), hit.path("_source")));
            page = call(
                    "POST", "/_search/scroll", "{\"scroll\": \"1m\", \"scroll_id\": " + page.get("_scroll_id") + "}");
        }
        if (page.has("_scroll_id")) {
            send("DELETE", "/_search/scroll", "{\"scroll_id\": " + page.get("_scroll_id") + "}");
        }
        return documents;
    }

    /** Ends the server and deletes its data. */
    @Override
    public void close() {
        daemon.stop().run();
    }

    @Override
    public String toString() {
        return product;
    }
}
