package dev.relay.sink.kafka;

import dev.relay.failure.Failure;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Utils;

/**
 * Makes sure that a listener speaks Kafka in the clear before a client does. The client takes the first four bytes of
 * any answer for a size: for a TLS alert it allocates 350 MB, and the process dies for want of memory.
 */
final class Greeting {
    /** ApiVersions, version 0, which a broker answers before any login. */
    private static final byte[] REQUEST = {0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, -1, -1};

    private static final int TLS_ALERT = 0x15;
    private static final int TIMEOUT_MS = 1_500;
    private static final Set<String> ANSWERED = ConcurrentHashMap.newKeySet();

    private Greeting() {}

    static void check(KafkaSinkConfig config) {
        String protocol = config.properties().getOrDefault("security.protocol", "");
        if (protocol.toUpperCase(Locale.ROOT).contains("SSL") || ANSWERED.contains(config.brokers())) {
            return;
        }
        for (String broker : config.brokers().split(",", -1)) {
            try (Socket socket = new Socket()) {
                socket.connect(new InetSocketAddress(Utils.getHost(broker), Utils.getPort(broker)), TIMEOUT_MS);
                socket.setSoTimeout(TIMEOUT_MS);
                socket.getOutputStream().write(REQUEST);
                int first = new DataInputStream(socket.getInputStream()).readUnsignedByte();
                if (first == 0) {
                    ANSWERED.add(config.brokers());
                    return;
                }
                throw Failure.needsPerson("Kafka (sink " + config.name() + ", " + broker + ") "
                        + (first == TLS_ALERT
                                ? "takes only TLS. Set security.protocol to SSL or SASL_SSL in the sink's properties."
                                : "is some other kind of server. Check the sink's brokers."));
            } catch (IOException | IllegalArgumentException down) {
                // The client reports that in its own words.
            }
        }
    }
}
