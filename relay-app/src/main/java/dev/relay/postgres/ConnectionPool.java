package dev.relay.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * A process's connections to one server, with one limit over all its databases, roles and session settings. The usual
 * pools have a limit for each of those, and hide a failure to connect behind a timeout. Thread-safe.
 */
public final class ConnectionPool implements AutoCloseable {
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(5);

    /** A connection that was idle for longer is tested before it is used. */
    private static final Duration TRUSTED_FOR = Duration.ofMillis(500);

    private static final int TEST_SECONDS = 3;

    /**
     * How long to wait for a busy connection before opening another, which takes about as long. Otherwise brief
     * overlaps would grow the pool, and would keep alive connections that only a past backlog needed.
     */
    private static final Duration WAIT_BEFORE_CONNECTING = Duration.ofMillis(20);

    private record Idle(Connection connection, ConnectionFactory factory, long since) {
        boolean longerThan(Duration time) {
            return System.nanoTime() - since > time.toNanos();
        }
    }

    private record LoginFailure(SQLException error, long time) {}

    final Admission admission;
    final LockGuard guard = new LockGuard(this);
    final boolean guardsAllWork;

    private final int limit;
    private final Ticker eviction = new Ticker("idle connections", Duration.ofSeconds(1), this::evict);
    private final Map<PostgresUrl, LoginFailure> loginFailures = new ConcurrentHashMap<>();

    /** The most recently used comes first, so that those which are not needed stay idle. */
    private final Deque<Idle> idle = new ArrayDeque<>();

    private int borrowed;
    private boolean keepsIdle = true;

    private ConnectionPool(int limit, boolean guardsAllWork) {
        this.limit = limit;
        this.guardsAllWork = guardsAllWork;
        this.admission = new Admission(guardsAllWork ? limit - 1 : limit);
    }

    /** For a server that the application uses. One of the connections is kept free for the {@link LockGuard}. */
    public static ConnectionPool guarded(int limit) {
        return new ConnectionPool(limit, true);
    }

    /** A guarded pool that closes each connection after one use. Its limit is only a safety net. */
    static ConnectionPool withoutReuse() {
        ConnectionPool pool = guarded(64);
        pool.close();
        return pool;
    }

    /** For a server that is Relay's own. */
    public static ConnectionPool unguarded(int limit) {
        return new ConnectionPool(limit, false);
    }

    /** The caller has an {@link Admission} permit, or is the lock guard. {@code asked} is when it began to wait. */
    Connection borrow(ConnectionFactory factory, long asked) throws SQLException {
        Idle found = reserve(factory);
        boolean lent = false;
        try {
            Connection connection =
                    found != null && revive(found, factory) ? found.connection() : connect(factory, asked);
            lent = true;
            return connection;
        } finally {
            if (!lent) {
                release(null);
            }
        }
    }

    /** Reserves a place in the pool. Returns an idle connection to reuse, or one to close because the pool is full. */
    private synchronized @Nullable Idle reserve(ConnectionFactory factory) {
        long deadline = System.nanoTime() + WAIT_BEFORE_CONNECTING.toNanos();
        try {
            while ((idle.isEmpty() || idle.getFirst().longerThan(TRUSTED_FOR))
                    && borrowed > 0
                    && keepsIdle
                    && deadline - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        borrowed++;
        Idle best = null;
        for (Idle candidate : idle) {
            if (candidate.factory().makesSameSessionsAs(factory)) {
                best = candidate;
                break;
            } else if (best == null && candidate.factory().address().equals(factory.address())) {
                best = candidate;
            }
        }
        if (best != null) {
            idle.remove(best);
            return best;
        }
        return borrowed + idle.size() > limit ? idle.pollLast() : null;
    }

    /** Gives an idle connection the factory's session settings. If it cannot be reused, closes it and returns false. */
    private static boolean revive(Idle found, ConnectionFactory factory) {
        Connection connection = found.connection();
        try {
            if (found.factory().address().equals(factory.address())
                    && (!found.longerThan(TRUSTED_FOR) || connection.isValid(TEST_SECONDS))) {
                if (!found.factory().makesSameSessionsAs(factory) || factory.isForCommands()) {
                    factory.reset(connection);
                }
                return true;
            }
        } catch (SQLException lost) {
            // If the server is down, the new connection will report that.
        }
        Sql.closeQuietly(connection);
        return false;
    }

    /** Callers that queued behind a failed login share its error, or each would wait in turn for a silent server. */
    private Connection connect(ConnectionFactory factory, long asked) throws SQLException {
        LoginFailure last = loginFailures.get(factory.address());
        if (last != null && last.time() - asked > 0) {
            throw last.error();
        }
        try {
            return factory.getConnection();
        } catch (SQLException error) {
            if (!Thread.currentThread().isInterrupted()) {
                loginFailures.put(factory.address(), new LoginFailure(error, System.nanoTime()));
            }
            throw error;
        }
    }

    /**
     * A connection that may be in the middle of a COPY is not reusable, because the driver would block on it for ever.
     * A connection to a standby is closed too, since the address may be about to move to the new primary.
     */
    void giveBack(Connection connection, ConnectionFactory factory, boolean reusable) {
        Idle kept = reusable && endTransaction(connection) ? new Idle(connection, factory, System.nanoTime()) : null;
        if (kept == null) {
            Sql.closeQuietly(connection);
        }
        if (release(kept)) {
            eviction.wake();
        } else {
            Sql.closeQuietly(connection);
        }
    }

    private static boolean endTransaction(Connection connection) {
        try {
            if (!connection.getAutoCommit()) {
                connection.rollback();
                connection.setReadOnly(false);
                connection.setAutoCommit(true);
            }
            BaseConnection session = connection.unwrap(BaseConnection.class);
            return session.getTransactionState() == TransactionState.IDLE
                    && !"on".equals(session.getParameterStatus("in_hot_standby"));
        } catch (SQLException broken) {
            return false;
        }
    }

    /** Returns whether the connection was kept. */
    private synchronized boolean release(@Nullable Idle returned) {
        borrowed--;
        notifyAll();
        return returned != null && keepsIdle && idle.offerFirst(returned);
    }

    /** Returns whether any idle connection is left. */
    private boolean evict() {
        List<Idle> expired = new ArrayList<>();
        boolean more;
        synchronized (this) {
            while (!idle.isEmpty() && (!keepsIdle || idle.getLast().longerThan(IDLE_TIMEOUT))) {
                expired.add(idle.removeLast());
            }
            more = !idle.isEmpty();
        }
        expired.forEach(old -> Sql.closeQuietly(old.connection()));
        return more;
    }

    /** Closes the idle connections. From now on, each is closed as soon as it has been used. */
    @Override
    public void close() {
        synchronized (this) {
            keepsIdle = false;
        }
        evict();
    }
}
