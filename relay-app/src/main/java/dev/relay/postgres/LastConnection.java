package dev.relay.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jdbi.v3.core.ConnectionFactory;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * Hands the connection that one call has finished with to the next, as good as new. A command makes dozens of calls,
 * and logging in would be most of its time. Unlike a pool, it reports a failure to connect at once. Thread-safe.
 */
final class LastConnection implements ConnectionFactory {
    /** A firewall may silently drop one that has been idle for longer. */
    private static final long FRESH_NANOS = Duration.ofSeconds(2).toNanos();

    private record Idle(Connection connection, long since) {}

    private final Dialer dialer;
    private final AtomicReference<@Nullable Idle> idle = new AtomicReference<>();

    LastConnection(Dialer dialer) {
        this.dialer = dialer;
    }

    @Override
    public Connection openConnection() throws SQLException {
        Idle last = idle.getAndSet(null);
        if (last != null && System.nanoTime() - last.since() < FRESH_NANOS) {
            try {
                dialer.reset(last.connection());
                return last.connection();
            } catch (SQLException lost) {
                // If the server is down, dialling says so.
            }
        }
        end(last);
        return dialer.getConnection();
    }

    /** Only for one that is idle or broken: the driver would wait for ever behind a COPY that was left unfinished. */
    @Override
    public void closeConnection(Connection connection) throws SQLException {
        Idle done = new Idle(connection, System.nanoTime());
        boolean reusable = !connection.isClosed()
                && connection.getAutoCommit()
                && connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.IDLE;
        end(reusable ? idle.getAndSet(done) : done);
    }

    void close() {
        end(idle.getAndSet(null));
    }

    private static void end(@Nullable Idle ending) {
        if (ending != null) {
            Sql.hangUp(ending.connection());
        }
    }
}
