package dev.relay.postgres;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import org.postgresql.Driver;
import org.postgresql.PGConnection;
import org.postgresql.ds.PGSimpleDataSource;

/** Opens sessions that behave alike on every server. */
final class Dialer extends PGSimpleDataSource {
    /** An SQLSTATE of the connection class that PostgreSQL does not use. */
    static final String SHARED_SESSION = "08R01";

    private static final long serialVersionUID = 1;
    private static final int LOGIN_SECONDS = 15;
    private static final int POOLER_ROUNDS = 4;
    private static final String BACKEND = "select pg_backend_pid()";

    /** Pins the text form of values, and makes the server let go of a client that has frozen. */
    private static final String SESSION = """
            set timezone = 'UTC'; set intervalstyle = postgres; set bytea_output = hex; set extra_float_digits = 3;
            set standard_conforming_strings = on; set jit = off; set default_transaction_isolation = 'read committed';
            set idle_in_transaction_session_timeout = '20s'; set tcp_user_timeout = '20s'; set statement_timeout = 0;
            """;

    private final String url;
    private final Properties properties;
    private final String settings;

    /** The settings are SET statements. A server that is silent for so long is given up; zero waits for ever. */
    Dialer(PostgresUrl url, String settings, Duration silence) {
        this.url = url.jdbcUrl();
        this.settings = SESSION + settings;
        this.properties = url.jdbcProperties();
        properties.putIfAbsent("ApplicationName", "relay");
        properties.putIfAbsent("tcpKeepAlive", "true");
        // One limit covers all hosts, so it must leave time for the next after one that does not answer.
        int connectSeconds = Integer.parseInt(properties.getProperty("connectTimeout", "10"));
        int hosts = url.hosts().split(",", -1).length;
        properties.putIfAbsent("loginTimeout", String.valueOf(Math.max(LOGIN_SECONDS, hosts * connectSeconds + 5)));
        properties.putIfAbsent("socketTimeout", String.valueOf(silence.toSeconds()));
        properties.put("logServerErrorDetail", "false");
    }

    @Override
    public Connection getConnection() throws SQLException {
        Connection connection = dial();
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
        Sql.execute(connection, "discard all");
        Sql.execute(connection, settings);
    }

    private Connection dial() throws SQLException {
        return requireNonNull(new Driver().connect(url, properties));
    }

    /**
     * Behind a pooler in transaction mode, a lease's lock would outlive its process, and a SET such as read-only would
     * land in the application's sessions. So this comes before any SET. A pooler gives itself away by a process id of
     * its own invention, and its mode by moving a client to another backend or giving two clients the same one.
     */
    private void refuseSharedSession(Connection connection) throws SQLException {
        String own = Sql.value(connection, BACKEND);
        if (own.equals(String.valueOf(connection.unwrap(PGConnection.class).getBackendPID()))) {
            return;
        }
        try (Connection other = dial()) {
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
