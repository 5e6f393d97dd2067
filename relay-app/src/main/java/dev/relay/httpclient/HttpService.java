package dev.relay.httpclient;

import dev.relay.config.HttpUrl;
import dev.relay.config.PemTrust;
import dev.relay.failure.Causes;
import dev.relay.failure.Failure;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpTimeoutException;
import java.nio.channels.UnresolvedAddressException;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * The server at a configured URL. Its certificate and name are always verified, and its redirects are never followed.
 * Thread-safe, cheap to make, and needs no closing.
 */
public final class HttpService {
    /** A Java 17 client cannot be closed, so there is one for each version of each CA file. */
    private static final Map<String, HttpClient> CLIENTS = new ConcurrentHashMap<>();

    static {
        // Java 17 keeps an idle connection for 20 minutes, long after a load balancer has silently forgotten it.
        System.getProperties().putIfAbsent("jdk.httpclient.keepalive.timeout", "30");
    }

    private final String name;
    private final HttpUrl url;
    private final URI uri;
    private final Duration timeout;
    private final int maxReplyBytes;
    private final HttpClient client;

    /**
     * Connects to nothing.
     *
     * @param role what messages call it, such as "the schema registry"
     * @param caFile PEM certificates to trust in place of Java's own
     * @param timeout for a whole request, from connecting to the reply's last byte
     */
    public HttpService(String role, HttpUrl url, @Nullable String caFile, Duration timeout, int maxReplyBytes) {
        this.name = role + " at " + url;
        this.url = url;
        this.uri = url.resolve("");
        this.timeout = timeout;
        this.maxReplyBytes = maxReplyBytes;
        String trust =
                caFile == null ? "" : caFile + " " + Path.of(caFile).toFile().lastModified();
        this.client = CLIENTS.computeIfAbsent(trust, unused -> newClient(caFile));
    }

    private HttpClient newClient(@Nullable String caFile) {
        // With HTTP/2, Java 17 fails the requests beyond a server's limit of streams, and offers upgrades that some
        // refuse.
        HttpClient.Builder builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).followRedirects(HttpClient.Redirect.NEVER);
        // Nothing here blocks the client's own thread, and handing each reply on to a pool would cost a third more CPU.
        builder.executor(Runnable::run);
        if (caFile != null) {
            builder.sslContext(PemTrust.only(Path.of(caFile), name, "the setting for the CA file"));
        }
        return builder.build();
    }

    /**
     * Waits for the reply, whatever its status. Throws a {@link Failure} if none comes, or the thread is interrupted.
     * For several requests at once use several threads, since on a small machine the client's own asynchronous calls
     * start a thread for each reply.
     *
     * @param below as for {@link HttpUrl#resolve}
     * @param headers in printable ASCII. An Authorization header takes the place of the URL's login.
     */
    public Reply send(String method, String below, Map<String, String> headers, byte @Nullable [] body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(below.isEmpty() ? uri : url.resolve(below))
                .method(method, body == null ? BodyPublishers.noBody() : BodyPublishers.ofByteArray(body))
                .timeout(timeout)
                .header("User-Agent", "Relay");
        if (url.authorization() != null) {
            request.header("Authorization", url.authorization());
        }
        headers.forEach(request::setHeader);
        long deadline = System.nanoTime() + timeout.toNanos();
        try {
            return client.send(request.build(), head -> new BoundedBody(head, maxReplyBytes, deadline))
                    .body();
        } catch (IOException | IllegalArgumentException failed) {
            // The client throws the second for a reply whose Content-Length is not a number.
            throw unanswered(failed);
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
            throw Failure.unavailable("a request to " + name + " was given up");
        }
    }

    /** Connects and shakes hands, but sends no request. Throws a {@link Failure} if it cannot. */
    public void connect() {
        if (ProxySelector.getDefault().select(uri).stream().anyMatch(proxy -> proxy.type() != Proxy.Type.DIRECT)) {
            // Only a request would show whether the proxy can reach it.
            return;
        }
        boolean tls = uri.getScheme().equals("https");
        int port = uri.getPort() >= 0 ? uri.getPort() : tls ? 443 : 80;
        int millis = (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE);
        try (Socket socket = tls ? client.sslContext().getSocketFactory().createSocket() : new Socket()) {
            socket.connect(new InetSocketAddress(uri.getHost(), port), millis);
            socket.setSoTimeout(millis);
            if (socket instanceof SSLSocket secure) {
                SSLParameters parameters = secure.getSSLParameters();
                parameters.setEndpointIdentificationAlgorithm("HTTPS");
                secure.setSSLParameters(parameters);
                secure.startHandshake();
            }
        } catch (IOException failed) {
            throw unanswered(failed);
        }
    }

    /** The failure for a status that the caller has no use for. It quotes nothing of the reply. */
    public Failure failure(Reply reply) {
        int status = reply.status();
        String answer = name + " answers HTTP " + status;
        if (status / 100 == 3) {
            return Failure.needsPerson(answer + ", a redirect, which Relay does not follow. Give the final URL.");
        } else if (status == 401 || status == 403) {
            return Failure.needsPerson(answer + ". Check the login and its rights.");
        } else if (status == 404 || status == 405 || status == 410) {
            return Failure.needsPerson(answer + ". Check the URL's path.");
        }
        return status == 408 || status == 429 || status >= 500
                ? Failure.unavailable(answer + ".")
                : Failure.needsPerson(answer + ".");
    }

    /** The client's own messages may quote the reply, so only the exception's type is used. */
    private Failure unanswered(Exception failed) {
        if (Causes.find(failed, CertificateException.class).isPresent()) {
            return Failure.needsPerson(name + " has a certificate that is not trusted, has expired or is for another"
                    + " host. If a private CA signed it, set the CA file.");
        } else if (Causes.find(failed, SSLException.class).isPresent()) {
            return Failure.unavailable("TLS with " + name + " failed. Check that it serves https on that port.");
        } else if (failed instanceof UnknownHostException
                || Causes.find(failed, UnresolvedAddressException.class).isPresent()) {
            return Failure.unavailable("cannot reach " + name + ": the host name is not known.");
        } else if (failed instanceof ConnectException
                || failed instanceof HttpConnectTimeoutException
                || failed instanceof SocketTimeoutException
                || failed instanceof NoRouteToHostException) {
            return Failure.unavailable("cannot connect to " + name + ". Check that it is running, and the URL.");
        } else if (failed instanceof HttpTimeoutException) {
            long millis = timeout.toMillis();
            return Failure.unavailable(
                    name + " did not answer within " + (millis % 1000 == 0 ? millis / 1000 + " s." : millis + " ms."));
        }
        return Failure.unavailable(name + " closed the connection without an answer in HTTP.");
    }

    /** Its role and address, which are safe to log. */
    @Override
    public String toString() {
        return name;
    }
}
