package dev.relay.postgres;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.relay.failure.Failure;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * Ends a session of Relay's when the application waits for one of its locks. An ALTER TABLE that waits makes every later
 * query of that table wait behind it, so a long read would otherwise stop the application. Thread-safe.
 */
public final class LockGuard {
    /** Work that finishes sooner is never checked, so an idle Relay sends the server no queries. */
    private static final Duration PERIOD = Duration.ofMillis(250);

    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** One failed check may only mean that the guard's connection had just been cut. */
    private static final int MAX_FAILED_CHECKS = 3;

    /**
     * It covers every kind of lock, such as the transaction ids that CREATE INDEX CONCURRENTLY waits for. Any role may see
     * these columns. Relay's own sessions may wait for each other, as the making of a slot does for another setup.
     */
    private static final String BLOCKERS = """
            select distinct pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid))
            from pg_catalog.pg_locks
            where not granted and pid not in (select pid from pg_catalog.pg_stat_get_activity(null) where application_name = 'relay')
            """;

    private final ConnectionPool pool;
    private final Ticker ticker = new Ticker("lock guard", PERIOD, this::check);
    private final Set<Watch> sessions = new LinkedHashSet<>();

    LockGuard(ConnectionPool pool) {
        this.pool = pool;
    }

    /** Sends nothing on the connection, since any command would end a snapshot that it has exported. */
    Watch watch(String server, PostgresUrl address, Connection connection) {
        Watch session = new Watch(server, address, connection);
        synchronized (this) {
            sessions.add(session);
        }
        ticker.wake();
        return session;
    }

    private boolean check() {
        List<Watch> all;
        synchronized (this) {
            all = List.copyOf(sessions);
        }
        // One query covers all databases of a server, but a proxy may send each address to another server.
        all.stream()
                .filter(session -> System.nanoTime() - session.since > PERIOD.toNanos())
                .collect(groupingBy(session -> Optional.of(session.address)
                        .filter(address -> ConnectionFactory.isProxied(session.connection))))
                .values()
                .forEach(this::checkServer);
        return !all.isEmpty();
    }

    private void checkServer(List<Watch> group) {
        try {
            Set<String> blockers = ask(group.get(0).address, BLOCKERS).stream()
                    .map(row -> String.valueOf(row.get(0)))
                    .collect(toSet());
            for (Watch session : group) {
                session.failedChecks = 0;
                if (blockers.contains(ConnectionFactory.backendPid(session.connection))) {
                    giveWay(session);
                }
            }
        } catch (SQLException error) {
            // An unguarded read could block the application, and that may be why the server has no free connection.
            for (Watch session : group) {
                if (++session.failedChecks >= MAX_FAILED_CHECKS
                        && session.end(SqlFailures.classify(session.server, error)
                                .about("Relay ended a long read, since it needs a second connection to see whether"
                                        + " the application waits for it"))) {
                    cut(session.connection);
                }
            }
        }
    }

    /** Terminates the backend, since a cancel would not reach one that is idle in a transaction or blocked sending. */
    private void giveWay(Watch session) {
        if (session.end(Failure.contention("Relay gave way on " + session.server
                + " to a statement that needed one of its locks, such as a schema change."))) {
            try {
                ask(
                        session.address,
                        "select pg_catalog.pg_terminate_backend(" + ConnectionFactory.backendPid(session.connection)
                                + ")");
            } catch (SQLException error) {
                cut(session.connection);
            }
        }
    }

    /** Ends a session without logging in. A backend notices the closed socket only once its statement is cancelled. */
    private static void cut(Connection connection) {
        try {
            try {
                connection.unwrap(PGConnection.class).cancelQuery();
            } finally {
                connection.abort(Runnable::run);
            }
        } catch (SQLException alreadyClosed) {
            // Its locks have gone with it.
        }
    }

    private List<List<@Nullable String>> ask(PostgresUrl address, String sql) throws SQLException {
        ConnectionFactory factory = ConnectionFactory.timed(address, TIMEOUT, "");
        Connection connection = pool.borrow(factory, System.nanoTime());
        boolean answered = false;
        try {
            List<List<@Nullable String>> rows = Sql.rows(connection, sql);
            answered = true;
            return rows;
        } finally {
            pool.giveBack(connection, factory, answered);
        }
    }

    /**
     * Guards one use of a connection. {@link #close} leaves the connection open. After it, the guard ends the session
     * only if {@link #gaveWay} is true.
     */
    public final class Watch implements AutoCloseable {
        private final String server;
        private final PostgresUrl address;
        private final Connection connection;
        private final long since = System.nanoTime();
        private int failedChecks;
        private volatile @Nullable Failure ending;

        private Watch(String server, PostgresUrl address, Connection connection) {
            this.server = server;
            this.address = address;
            this.connection = connection;
        }

        /** False if the work has finished meanwhile, and the connection may be someone else's. */
        private boolean end(Failure why) {
            synchronized (LockGuard.this) {
                boolean watched = sessions.remove(this);
                if (watched) {
                    ending = why;
                }
                return watched;
            }
        }

        /** Why the guard ended the session, if it did. */
        @Nullable
        Failure ending() {
            return ending;
        }

        /** Whether the session has been ended, because it was or might have been in the application's way. */
        public boolean gaveWay() {
            return ending != null;
        }

        @Override
        public void close() {
            synchronized (LockGuard.this) {
                sessions.remove(this);
            }
        }
    }
}
