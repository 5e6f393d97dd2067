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
final class LockGuard {
    /** Work that is over sooner is never looked at, so an idle Relay asks the server nothing. */
    private static final Duration PERIOD = Duration.ofMillis(250);

    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** One failed look may be a connection that had just been cut. */
    private static final int FAILED_LOOKS = 3;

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
    private final Set<Watched> sessions = new LinkedHashSet<>();

    LockGuard(ConnectionPool pool) {
        this.pool = pool;
    }

    /** Sends nothing on the connection, since any command would end a snapshot that it has exported. */
    Watched watch(String server, PostgresUrl address, Connection connection) {
        Watched session = new Watched(server, address, connection);
        synchronized (this) {
            sessions.add(session);
        }
        ticker.wake();
        return session;
    }

    private boolean check() {
        List<Watched> all;
        synchronized (this) {
            all = List.copyOf(sessions);
        }
        // One look covers all databases of a server, but a proxy may send each address to another server.
        all.stream()
                .filter(session -> System.nanoTime() - session.since > PERIOD.toNanos())
                .collect(groupingBy(session ->
                        Optional.of(session.address).filter(address -> Dialer.isProxied(session.connection))))
                .values()
                .forEach(this::checkServer);
        return !all.isEmpty();
    }

    private void checkServer(List<Watched> group) {
        try {
            Set<String> blockers = ask(group.get(0).address, BLOCKERS).stream()
                    .map(row -> String.valueOf(row.get(0)))
                    .collect(toSet());
            for (Watched session : group) {
                session.failedLooks = 0;
                if (blockers.contains(Dialer.backendPid(session.connection))) {
                    giveWay(session);
                }
            }
        } catch (SQLException error) {
            // A read that nobody watches could stop the application, and that may be why the server is full.
            for (Watched session : group) {
                if (++session.failedLooks >= FAILED_LOOKS
                        && session.end(SqlFailures.classify(session.server, error)
                                .about("Relay ended a long read, since it needs a second connection to see whether"
                                        + " the application waits for it"))) {
                    cut(session.connection);
                }
            }
        }
    }

    /** A cancel would not reach a session that is idle in a transaction, or blocked sending. A role may end its own. */
    private void giveWay(Watched session) {
        if (session.end(Failure.contention("Relay gave way on " + session.server
                + " to a statement that needed one of its locks, such as a schema change."))) {
            try {
                ask(
                        session.address,
                        "select pg_catalog.pg_terminate_backend(" + Dialer.backendPid(session.connection) + ")");
            } catch (SQLException error) {
                cut(session.connection);
            }
        }
    }

    /** Needs no login. The server notices the closed socket unless it is running a statement, so that is cancelled. */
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
        Dialer dialer = Dialer.timed(address, TIMEOUT, "");
        Connection connection = pool.borrow(dialer, System.nanoTime());
        boolean answered = false;
        try {
            List<List<@Nullable String>> rows = Sql.rows(connection, sql);
            answered = true;
            return rows;
        } finally {
            pool.giveBack(connection, dialer, answered);
        }
    }

    /** One use of a connection. Once it is closed, the guard ends the session only if it has already said so. */
    final class Watched implements Database.Watch {
        private final String server;
        private final PostgresUrl address;
        private final Connection connection;
        private final long since = System.nanoTime();
        private int failedLooks;
        private volatile @Nullable Failure ending;

        private Watched(String server, PostgresUrl address, Connection connection) {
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

        @Override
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
