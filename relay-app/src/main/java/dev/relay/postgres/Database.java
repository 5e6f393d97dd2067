package dev.relay.postgres;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.relay.failure.Failure;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;
import org.jdbi.v3.core.ConnectionFactory;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;
import org.jdbi.v3.core.HandleConsumer;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.jdbi.v3.core.statement.StatementExceptions;
import org.jdbi.v3.core.statement.StatementExceptions.MessageRendering;

/** One PostgreSQL database. Every error leaves it as a {@link Failure} that names the server. Thread-safe. */
public final class Database implements AutoCloseable {
    /** Work on a bare connection, for hot paths and for SQL that Jdbi must not parse. */
    public interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    private final String name;
    private final PostgresUrl url;
    private final Dialer dialer;
    private final ConnectionFactory connections;
    private final Runnable closing;
    private final Jdbi jdbi;

    private Database(String name, PostgresUrl url, Dialer dialer, ConnectionFactory connections, Runnable closing) {
        this.url = url;
        this.name = name;
        this.dialer = dialer;
        this.connections = connections;
        this.closing = closing;
        this.jdbi = Jdbi.create(connections);
        jdbi.getConfig(StatementExceptions.class).setMessageRendering(MessageRendering.NONE);
    }

    private Database(String name, PostgresUrl url, Dialer dialer) {
        this(name, url, dialer, dialer::getConnection, () -> {});
    }

    /** A connection per call, so errors come at once, and statements may take as long as they need. */
    public static Database direct(String role, PostgresUrl url) {
        return new Database(role + " (" + url + ")", url, new Dialer(url, "", Duration.ZERO));
    }

    /** Like {@link #direct}, for many calls in a row. It must be closed. */
    public static Database forCommand(String role, PostgresUrl url) {
        Dialer dialer = new Dialer(url, "", Duration.ZERO);
        LastConnection last = new LastConnection(dialer);
        return new Database(role + " (" + url + ")", url, dialer, last, last::close);
    }

    /** For workers. Nothing connects until the first call. The settings are SET statements for each session. */
    public static Database pooled(String role, PostgresUrl url, int size, Duration timeout, String settings) {
        // The socket's own limit is for a server that has gone silent, and so cannot report the statement's.
        Dialer dialer = new Dialer(
                url, "set statement_timeout = " + timeout.toMillis() + ";" + settings, timeout.plusSeconds(5));
        HikariConfig pool = new HikariConfig();
        pool.setDataSource(dialer);
        pool.setPoolName(role);
        pool.setMaximumPoolSize(size);
        pool.setMinimumIdle(0);
        pool.setInitializationFailTimeout(-1);
        pool.setConnectionTimeout(5_000);
        pool.setValidationTimeout(3_000);
        HikariDataSource connections = new HikariDataSource(pool);
        return new Database(role + " (" + url + ")", url, dialer, connections::getConnection, connections::close);
    }

    /** The same database as {@link #direct} reaches it. */
    public Database untimed() {
        return new Database(name, url, new Dialer(url, "", Duration.ZERO));
    }

    /** A connection that speaks the logical replication protocol, and gives up on a server that is silent so long. The caller closes it. */
    public Connection replication(Duration silence) throws SQLException {
        return new Dialer(
                        url.with("replication", "database")
                                .with("assumeMinServerVersion", "15")
                                .with("preferQueryMode", "simple"),
                        "",
                        silence)
                .getConnection();
    }

    public <T> T jdbc(Work<T> work) {
        try {
            Connection connection = connections.openConnection();
            boolean finished = false;
            try {
                T result = work.on(connection);
                finished = true;
                return result;
            } finally {
                if (finished) {
                    connections.closeConnection(connection);
                } else {
                    Sql.hangUp(connection);
                }
            }
        } catch (SQLException error) {
            throw failure(error);
        }
    }

    /** Runs statements without parameters. Several in one string make one transaction. */
    public void execute(String sql) {
        jdbc(connection -> {
            Sql.execute(connection, sql);
            return true;
        });
    }

    public <T> T query(HandleCallback<T, SQLException> work) {
        try {
            return jdbi.withHandle(work);
        } catch (SQLException | JdbiException thrown) {
            throw failure(thrown);
        }
    }

    public void transaction(HandleConsumer<SQLException> work) {
        query(handle -> {
            handle.useTransaction(work);
            return true;
        });
    }

    /** A connection outside any pool, for session locks. The caller closes it. */
    public Connection session() throws SQLException {
        return dialer.getConnection();
    }

    /** Like {@link #session}, for use with {@link #on}. Closing its connection ends it. */
    public Handle open() {
        try {
            return new Database(name, url, dialer).jdbi.open();
        } catch (JdbiException thrown) {
            throw failure(thrown);
        }
    }

    /** Runs work on a handle that the caller keeps open. */
    public <T> T on(Handle handle, HandleCallback<T, SQLException> work) {
        try {
            return work.withHandle(handle);
        } catch (SQLException | JdbiException thrown) {
            throw failure(thrown);
        }
    }

    public DataSource dataSource() {
        return dialer;
    }

    /** Describes an error of this database, however deep a library has wrapped it. */
    public Failure failure(Exception thrown) {
        for (Throwable link = thrown; link != null; link = link.getCause()) {
            if (link instanceof SQLException error) {
                return SqlFailures.classify(name, error);
            }
        }
        return Failure.of(thrown);
    }

    @Override
    public void close() {
        closing.run();
    }

    @Override
    public String toString() {
        return name;
    }
}
