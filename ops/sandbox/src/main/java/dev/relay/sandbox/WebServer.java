package dev.relay.sandbox;

import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** An HTTP server in this process, on a free port of 127.0.0.1. Each request has a thread, so a handler may wait. */
public final class WebServer implements AutoCloseable {
    static {
        // By default a reply's body waits 40 ms for the acknowledgement of its headers, and few connections are kept.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("sun.net.httpserver.maxIdleConnections", "2000");
    }

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;

    private WebServer(HttpServer server, HttpHandler handler) {
        this.server = server;
        server.createContext("/", exchange -> {
            try (exchange) {
                handler.handle(exchange);
            }
        });
        server.setExecutor(threads);
        server.start();
    }

    public static WebServer start(HttpHandler handler) {
        return new WebServer(Unchecked.get(() -> HttpServer.create(anyPort(), 1024)), handler);
    }

    public static WebServer start(Certificate certificate, HttpHandler handler) {
        Path directory = requireNonNull(certificate.file().getParent());
        Shell.run(new ProcessBuilder(Shell.command(
                        "openssl pkcs12 -export -in tls.crt -inkey tls.key -out tls.p12 -passout pass:sandbox"))
                .directory(directory.toFile()));
        return Unchecked.get(() -> {
            char[] password = "sandbox".toCharArray();
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(KeyStore.getInstance(directory.resolve("tls.p12").toFile(), password), password);
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(keys.getKeyManagers(), null, null);
            HttpsServer server = HttpsServer.create(anyPort(), 1024);
            server.setHttpsConfigurator(new HttpsConfigurator(tls));
            return new WebServer(server, handler);
        });
    }

    private static InetSocketAddress anyPort() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }

    public int port() {
        return server.getAddress().getPort();
    }

    /** With no path. */
    public String url() {
        return (server instanceof HttpsServer ? "https" : "http") + "://127.0.0.1:" + port();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }
}
