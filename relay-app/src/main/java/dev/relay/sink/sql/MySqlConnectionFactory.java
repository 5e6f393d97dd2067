package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Driver;
import org.mariadb.jdbc.HostAddress;
import org.mariadb.jdbc.export.HaMode;

/** Connects to MySQL or MariaDB, with TLS if the server offers it and the address leaves the choice. */
final class MySqlConnectionFactory {
    private static final int CONNECT_MILLIS = 15_000;

    private static final Map<String, String> SETTINGS = Map.of(
            "connectTimeout", String.valueOf(CONNECT_MILLIS),
            "useServerPrepStmts", "true",
            // The server limits prepared statements over all of its sessions.
            "prepStmtCacheSize", "32",

            // The driver would swap the session for another, without its locks and settings.
            "permitRedirect", "false");

    private static final ThreadLocal<Socket> GREETED = new ThreadLocal<>();

    private MySqlConnectionFactory() {}

    static Connection connect(MySqlUrl url) throws SQLException {
        return connect(url, false);
    }

    /** For LOAD DATA LOCAL, which the driver would otherwise allow on any connection. */
    static Connection connectForLoading(MySqlUrl url) throws SQLException {
        return connect(url, true);
    }

    /**
     * The driver must be told beforehand whether to use TLS. Trying it and falling back would count as a broken
     * handshake, and the server blocks a host after 100 of those without a login, as while a password is wrong. So the
     * server's greeting is read here, and the driver goes on with the same socket.
     */
    private static Connection connect(MySqlUrl url, boolean loads) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(url.parameters());
        properties.putAll(SETTINGS);
        properties.put("allowLocalInfile", String.valueOf(loads));
        if (!properties.containsKey("sslMode")) {
            PeekingSocket socket = new PeekingSocket();
            properties.put(
                    "sslMode",
                    socket.reach(HostAddress.parse(url.host(), HaMode.NONE).get(0)) ? "trust" : "disable");
            properties.put("socketFactory", Handover.class.getName());
            GREETED.set(socket);
        }
        try {
            return requireNonNull(new Driver().connect("jdbc:mariadb://" + url.host() + "/", properties));
        } finally {
            GREETED.remove();
        }
    }

    /** The driver makes this by its name. */
    public static final class Handover extends SocketFactory {

        @Override
        public Socket createSocket() {
            return requireNonNull(GREETED.get());
        }

        @Override
        public Socket createSocket(String host, int port) {
            return createSocket();
        }

        @Override
        public Socket createSocket(InetAddress host, int port) {
            return createSocket();
        }

        @Override
        public Socket createSocket(String host, int port, InetAddress local, int localPort) {
            return createSocket();
        }

        @Override
        public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
            return createSocket();
        }
    }

    private static final class PeekingSocket extends Socket {
        private static final int HEADER = 4;
        private static final int PROTOCOL = 10;
        /** Between the server's version and the second byte of its capabilities. */
        private static final int TO_CAPABILITIES = 14;

        private static final int OFFERS_TLS = 0x08;
        private static final int LONGEST_GREETING = 1024;

        private @Nullable InputStream input;

        /** Connects, and returns whether the server offers TLS. An error in place of the greeting is left for the driver. */
        boolean reach(HostAddress address) throws SQLException {
            try {
                connect(new InetSocketAddress(address.host, address.port), CONNECT_MILLIS);
                setSoTimeout(CONNECT_MILLIS);
                InputStream greeting = getInputStream();
                greeting.mark(LONGEST_GREETING);
                greeting.skipNBytes(HEADER);
                boolean offered = false;
                if (greeting.read() == PROTOCOL) {
                    while (greeting.read() > 0) {
                        // The version ends with a zero.
                    }
                    greeting.skipNBytes(TO_CAPABILITIES);
                    offered = (greeting.read() & OFFERS_TLS) != 0;
                }
                greeting.reset();
                return offered;
            } catch (IOException failed) {
                try {
                    close();
                } catch (IOException alreadyBroken) {
                    failed.addSuppressed(alreadyBroken);
                }
                throw new SQLException(describe(failed), "08001", failed);
            }
        }

        private static String describe(IOException failed) {
            return failed instanceof UnknownHostException
                    ? "its name does not resolve"
                    : requireNonNullElse(failed.getMessage(), "it hangs up");
        }

        @Override
        public synchronized InputStream getInputStream() throws IOException {
            if (input == null) {
                input = new BufferedInputStream(super.getInputStream());
            }
            return input;
        }
    }
}
