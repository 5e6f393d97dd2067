package dev.relay.sandbox;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Apicurio's schema registry, which also speaks Confluent's API. It keeps its schemas in memory. */
public final class Apicurio implements AutoCloseable {
    /** Where Confluent's API is on the server. */
    public static final String API = "/apis/ccompat/v6";

    private final int port = Ports.free();
    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Daemon daemon;

    /** Like Confluent's registry, it asks that each new schema can read what the one before it wrote. */
    public Apicurio() {
        // Maven has put the archive beside this module's classes or jar.
        Path archive = Path.of(Unchecked.get(() -> Apicurio.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toURI()))
                .resolveSibling("apicurio.tar.gz");
        Scratch directory = Scratch.create("apicurio");
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        ProcessBuilder program = new ProcessBuilder(Shell.command("""
                        tar xzf "$1"
                        exec "$2" -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir="$PWD" \\
                          -Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port="$3" -jar ./*-runner.jar
                        """, archive.toString(), java, Integer.toString(port))
                        .toArray(String[]::new))
                .directory(directory.path().toFile());
        daemon = Daemon.of(program, directory);
        daemon.await(
                "the schema registry",
                () -> send("PUT", "/config", "{\"compatibility\": \"BACKWARD\"}")
                                .statusCode()
                        == 200);
    }

    public int port() {
        return port;
    }

    /** Of Confluent's API. */
    public String url() {
        return "http://127.0.0.1:" + port + API;
    }

    /** Lets a subject that exists take any schema. Through Confluent's API, NONE would only bring back the global rule. */
    public void liftCompatibility(String subject) {
        String rules = "http://127.0.0.1:" + port + "/apis/registry/v2/groups/default/artifacts/" + subject + "/rules";
        HttpResponse<String> answer = sendTo("POST", rules, "{\"type\": \"COMPATIBILITY\", \"config\": \"NONE\"}");
        if (answer.statusCode() != 204) {
            throw new IllegalStateException(answer.body());
        }
    }

    /** The path is below {@link #url}. */
    public HttpResponse<String> send(String method, String path, @Nullable String json) {
        return sendTo(method, url() + path, json);
    }

    private HttpResponse<String> sendTo(String method, String url, @Nullable String json) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .header("Content-Type", "application/json")
                .method(
                        method,
                        json == null ? HttpRequest.BodyPublishers.noBody() : HttpRequest.BodyPublishers.ofString(json))
                .build();
        return Unchecked.get(() -> client.send(request, HttpResponse.BodyHandlers.ofString()));
    }

    @Override
    public void close() {
        daemon.stop().run();
    }
}
