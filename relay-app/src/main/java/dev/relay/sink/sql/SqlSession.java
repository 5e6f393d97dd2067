package dev.relay.sink.sql;

import dev.relay.failure.Causes;
import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.JdbiException;

/** One connection to the sink. One thread. */
final class SqlSession implements AutoCloseable {
    /** A server that says nothing for this long is taken to be gone. It is longer than any wait for a lock. */
    private static final Duration SILENCE = Duration.ofSeconds(SqlServer.LOCK_SECONDS + 15);

    /** The same, while it builds an index or empties a table. */
    private static final Duration LONG_SILENCE = Duration.ofHours(2);

    /** Work whose errors are not yet classified. */
    interface Work<T> {
        T run() throws SQLException;
    }

    private final SqlServer server;
    private final Handle handle;
    private final Connection connection;
    private boolean alone;

    SqlSession(SqlServer server) {
        this.server = server;
        try {
            this.handle = server.open();
            this.connection = handle.getConnection();
            allowSilence(SILENCE);
        } catch (SQLException error) {
            throw server.failure(error);
        }
    }

    static Failure locked(SqlServer server) {
        return Failure.unavailable(
                server + " has a table locked, by a long transaction or an index build. Relay goes on when that ends.");
    }

    /** The driver's error, however a library has wrapped it. */
    static Optional<SQLException> cause(Throwable thrown) {
        return Causes.find(thrown, SQLException.class);
    }

    SqlServer server() {
        return server;
    }

    Handle handle() {
        return handle;
    }

    /** Every error leaves this as a {@link Failure}. */
    <T> T call(Work<T> work) {
        try {
            return work.run();
        } catch (SQLException | JdbiException | UncheckedSql thrown) {
            throw cause(thrown).map(server::failure).orElseGet(() -> Failure.of(thrown));
        }
    }

    /** Commits if the work returns true, and returns the same. */
    boolean transaction(Work<Boolean> work) throws SQLException {
        return handle.inTransaction(unused -> {
            boolean commit = work.run();
            if (!commit) {
                handle.rollback();
            }
            return commit;
        });
    }

    /** Runs a statement that takes longer as its table grows. */
    void executeLong(String sql) throws SQLException {
        allowSilence(LONG_SILENCE);
        try {
            Sql.execute(connection, sql);
        } finally {
            if (isOpen()) {
                allowSilence(SILENCE);
            }
        }
    }

    /** Throws a {@link Failure} if the server, or the rights on it, will not do for these schemas. Changes nothing. */
    void check(Stream<String> schemas) {
        call(() -> {
            server.check(handle, schemas.distinct().toList());
            return true;
        });
    }

    boolean hasRows(TableName table) throws SQLException {
        return !Sql.rows(connection, "SELECT 1 FROM " + server.sql(table) + " LIMIT 1")
                .isEmpty();
    }

    /** Runs work while no other worker, of any pipeline, changes a mapping or a table. */
    <T> T alone(Work<T> work) throws SQLException {
        server.lockSchema(handle);
        alone = true;
        T result = work.run();
        // After a failure the session is closed, which frees the lock.
        server.unlockSchema(handle);
        alone = false;
        return result;
    }

    boolean isAlone() {
        return alone;
    }

    boolean isOpen() throws SQLException {
        return !connection.isClosed();
    }

    private void allowSilence(Duration silence) throws SQLException {
        connection.setNetworkTimeout(Runnable::run, (int) silence.toMillis());
    }

    @Override
    public void close() {
        Sql.closeQuietly(connection);
    }

    /** Carries an error out of a callback. */
    static final class UncheckedSql extends RuntimeException {
        private static final long serialVersionUID = 1;

        UncheckedSql(SQLException cause) {
            super(null, cause);
        }
    }
}
