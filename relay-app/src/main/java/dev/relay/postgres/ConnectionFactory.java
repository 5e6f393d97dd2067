package dev.relay.postgres;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Properties;
import java.util.WeakHashMap;
import org.postgresql.Driver;
import org.postgresql.PGConnection;
import org.slf4j.LoggerFactory;

/** Opens sessions that behave alike on every server. */
final class ConnectionFactory {
    /** An SQLSTATE of the connection class that PostgreSQL does not use. */
    static final String SHARED_SESSION = "08R01";

    private static final int LOGIN_SECONDS = 15;
    private static final int POOLER_ROUNDS = 4;
    private static final String BACKEND = "select pg_backend_pid()";

    /** Pins the text form of values, and makes the server let go of a client that has frozen. */
    private static final String SESSION = """
            set timezone = 'UTC'; set intervalstyle = postgres; set bytea_output = hex; set extra_float_digits = 3;
            set standard_conforming_strings = on; set jit = off; set default_transaction_isolation = 'read committed';
            set idle_in_transaction_session_timeout = '20s'; set tcp_user_timeout = '20s'; set statement_timeout = 0;
            """;

    /**
     * Without it, the server runs a killed process's statement to its end, and keeps its locks. Servers on Windows refuse
     * the setting.
     */
    private static final String DETECT_DISCONNECT = """
            select set_config('client_connection_check_interval', '500', false)
            where current_setting('client_connection_check_interval', true) is not null and version() !~* 'msvc|visual c|mingw|windows';
            """;

    /** The real backend process ids of sessions behind a proxy, which gives the driver a made-up one. */
    private static final Map<Connection, String> PROXIED = Collections.synchronizedMap(new WeakHashMap<>());

    private final PostgresUrl address;
    private final Properties properties;
    private final String settings;
    private final boolean forCommands;

    /** The settings are SET statements. A socket timeout of zero waits for ever. */
    ConnectionFactory(PostgresUrl url, String settings, Duration socketTimeout) {
        this.address = url;
        this.settings = SESSION + (url.parameters().containsKey("replication") ? "" : DETECT_DISCONNECT) + settings;
        this.forCommands = settings.isEmpty();
        this.properties = url.jdbcProperties();
        properties.putIfAbsent("ApplicationName", "relay");
        // The driver then names the application at login, and the name outlasts a reset.
        properties.putIfAbsent("assumeMinServerVersion", "10");
        properties.putIfAbsent("tcpKeepAlive", "true");
        // One limit covers all hosts, so it must leave time for the next after one that does not answer.
        int connectSeconds = Integer.parseInt(properties.getProperty("connectTimeout", "10"));
        int hosts = url.hosts().split(",", -1).length;
        properties.putIfAbsent("loginTimeout", String.valueOf(Math.max(LOGIN_SECONDS, hosts * connectSeconds + 5)));
        properties.putIfAbsent("socketTimeout", String.valueOf(socketTimeout.toSeconds()));
        properties.put("logServerErrorDetail", "false");
    }

    /** For commands, whose statements take as long as they need. */
    static ConnectionFactory untimed(PostgresUrl url) {
        return new ConnectionFactory(url, "", Duration.ZERO);
    }

    /** The socket timeout is a little longer, for a server that has gone silent and cannot report the statement's. */
    static ConnectionFactory timed(PostgresUrl url, Duration timeout, String settings) {
        return new ConnectionFactory(
                url, "set statement_timeout = " + timeout.toMillis() + ";" + settings, timeout.plusSeconds(5));
    }

    PostgresUrl address() {
        return address;
    }

    /** Work on such a session may change its settings, so each use begins with a {@link #reset}. */
    boolean isForCommands() {
        return forCommands;
    }

    boolean makesSameSessionsAs(ConnectionFactory other) {
        return settings.equals(other.settings) && address.equals(other.address);
    }

    static boolean isProxied(Connection connection) {
        return PROXIED.containsKey(connection);
    }

    /** Empty for a connection that has been closed. */
    static String backendPid(Connection connection) {
        try {
            return PROXIED.getOrDefault(
                    connection,
                    String.valueOf(connection.unwrap(PGConnection.class).getBackendPID()));
        } catch (SQLException closed) {
            return "";
        }
    }

    Connection getConnection() throws SQLException {
        LoggerFactory.getLogger(ConnectionFactory.class).debug("connecting to PostgreSQL at {}", address);
        Connection connection = connect();
        try {
            refuseSharedSession(connection);
            Sql.execute(connection, settings);
            return connection;
        } catch (SQLException error) {
            connection.close();
            throw error;
        }
    }

    /** Undoes all that a session has set, made or locked. */
    void reset(Connection connection) throws SQLException {
        int socketTimeout = Integer.parseInt(properties.getProperty("socketTimeout", "0"));
        connection.setNetworkTimeout(Runnable::run, 1000 * socketTimeout);
        Sql.execute(connection, "discard all");
        Sql.execute(connection, settings);
    }

    private Connection connect() throws SQLException {
        return requireNonNull(new Driver().connect(address.jdbcUrl(), properties));
    }

    /**
     * Refuses a pooler in transaction mode. There a lease's lock would outlive its process, and a SET such as read-only
     * would reach the application's sessions, so this check comes before any SET. A pooler reports a made-up process
     * id. In transaction mode it also moves a client to another backend, or gives two clients the same one.
     */
    private void refuseSharedSession(Connection connection) throws SQLException {
        String own = Sql.value(connection, BACKEND);
        if (own.equals(backendPid(connection))) {
            return;
        }
        PROXIED.put(connection, own);
        try (Connection other = connect()) {
            for (int round = 0; round < POOLER_ROUNDS; round++) {
                if (Sql.value(other, BACKEND).equals(own)
                        || !Sql.value(connection, BACKEND).equals(own)
                        || !Sql.value(connection, BACKEND).equals(own)) {
                    throw new SQLException("its sessions are shared", SHARED_SESSION);
                }
            }
        }
    }
}
