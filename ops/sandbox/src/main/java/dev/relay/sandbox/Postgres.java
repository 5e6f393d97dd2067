package dev.relay.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;

/** A PostgreSQL server, ready for logical replication, that asks every user for a password. */
public interface Postgres extends Server {
    String SUPERUSER = "postgres";
    String PASSWORD = "sandbox-secret";

    /**
     * Starts version 15 or 18: in a container where Docker answers, else as a local process. The settings override
     * the sandbox's, among which is {@code fsync = off}; {@code ALTER SYSTEM} overrides both.
     */
    static Postgres start(int majorVersion, Map<String, String> settings) {
        return Docker.answers()
                ? PgCtlPostgres.create(new ContainerPostgresHost(majorVersion), settings)
                : startLocal(majorVersion, settings);
    }

    static Postgres startLocal(int majorVersion, Map<String, String> settings) {
        return PgCtlPostgres.create(new LocalPostgresHost(majorVersion), settings);
    }

    /** Starts the server whose programs are in this directory, such as one with extensions that the sandbox lacks. */
    static Postgres startLocal(Path programs, Map<String, String> settings) {
        return PgCtlPostgres.create(new LocalPostgresHost(programs), settings);
    }

    /** Stops the server, copies its data directory and starts it again. A later backup replaces this one. */
    void backUp();

    /** Stops the server and starts it on the data of the last {@link #backUp}, on the same timeline. */
    void restore();

    /**
     * Restarts the server so that it takes only TLS. Its subscriptions find the certificate as {@code server.crt}. The
     * role {@code certified} logs in with that same certificate in place of a password.
     */
    void requireTls(Certificate certificate);

    /** Creates an empty database and returns its name. */
    String createDatabase();

    /** The superuser's libpq URI. */
    default String url(String database) {
        return url(database, SUPERUSER, PASSWORD);
    }

    default String url(String database, String user, String password) {
        return "postgresql://%s:%s@127.0.0.1:%d/%s".formatted(encode(user), encode(password), port(), encode(database));
    }

    /** The superuser's connection, which the caller closes. */
    default Connection connect(String database) throws SQLException {
        return DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:%d/%s".formatted(port(), encode(database)), SUPERUSER, PASSWORD);
    }

    /** Runs one or more statements as the superuser. */
    default void execute(String database, String sql) {
        try (Connection connection = connect(database);
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new IllegalStateException(e.getMessage(), e);
        }
    }

    private static String encode(String part) {
        return URLEncoder.encode(part, UTF_8).replace("+", "%20");
    }
}
