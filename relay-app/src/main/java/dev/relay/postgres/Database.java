package dev.relay.postgres;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Causes;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;
import org.jdbi.v3.core.HandleConsumer;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.jdbi.v3.core.statement.StatementExceptions;
import org.jdbi.v3.core.statement.StatementExceptions.MessageRendering;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One PostgreSQL database. Every error leaves it as a {@link Failure} that names the server. Thread-safe. */
public final class Database implements Queries, AutoCloseable {
    /** Work on a bare connection, for hot paths and for SQL that Jdbi must not parse. */
    public interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(Database.class);

    private static final Duration CONTENTION_PAUSE = Duration.ofMillis(500);

    /** The server ends a transaction that is idle this long. If the process has frozen, so has its lock guard. */
    private static final Duration STALL = Duration.ofMillis(1500);

    /** A session that waits for a lock keeps one of the few connections from the other pipelines. */
    private static final String BRIEF_LOCKS =
            "set %1$s lock_timeout = 250; set %1$s idle_in_transaction_session_timeout = %2$d; set %1$s tcp_user_timeout = %2$d;";

    /** What {@link #read} sets for its transaction, for a read on a session outside the pool. */
    public static final String READ_LIMITS =
            "set local statement_timeout = 0;" + BRIEF_LOCKS.formatted("local", STALL.toMillis());

    /** How long a worker's read, which has no statement timeout, waits for a server that sends nothing. */
    private static final Duration READ_SOCKET_TIMEOUT = Duration.ofMinutes(5);

    /** Identifies a query to {@link Admission}: the code that runs it, and the pipeline's database. */
    private record Caller(Database database, Object work) {}

    private final String name;
    private final PostgresUrl url;
    private final ConnectionFactory factory;
    private final ConnectionPool pool;
    private final Jdbi jdbi;

    /** The connection of the {@link #query} that this thread is in. Jdbi gives a query inside it the same handle. */
    @SuppressWarnings("ThreadLocalUsage") // Each value is removed when its query ends.
    private final ThreadLocal<@Nullable Connection> inQuery = new ThreadLocal<>();

    private Database(String name, ConnectionFactory factory, ConnectionPool pool) {
        this.url = factory.address();
        this.name = name;
        this.factory = factory;
        this.pool = pool;
        this.jdbi = jdbi(new org.jdbi.v3.core.ConnectionFactory() {
            @Override
            public Connection openConnection() {
                return requireNonNull(inQuery.get());
            }

            @Override
            public void closeConnection(Connection connection) {}
        });
    }

    private static Jdbi jdbi(org.jdbi.v3.core.ConnectionFactory connections) {
        Jdbi jdbi = Jdbi.create(connections);
        jdbi.getConfig(StatementExceptions.class).setMessageRendering(MessageRendering.NONE);
        return jdbi;
    }

    /** Like {@link #forCommand}, but opens a connection for each call, and so need not be closed. */
    public static Database direct(String role, PostgresUrl url) {
        return forCommand(role, url, ConnectionPool.withoutReuse());
    }

    /** Statements may take as long as they need, and what one call sets on its session is undone for the next. */
    public static Database forCommand(String role, PostgresUrl url, ConnectionPool pool) {
        return new Database(role + " (" + url + ")", ConnectionFactory.untimed(url), pool);
    }

    /** For workers. Nothing connects until the first call. The settings are SET statements for each session. */
    public static Database pooled(
            String role, PostgresUrl url, ConnectionPool pool, Duration timeout, String settings) {
        String all = pool.guardsAllWork ? settings + BRIEF_LOCKS.formatted("session", STALL.toMillis()) : settings;
        return new Database(role + " (" + url + ")", ConnectionFactory.timed(url, timeout, all), pool);
    }

    /** The same, with a pool of its own. */
    public static Database pooled(String role, PostgresUrl url, int size, Duration timeout, String settings) {
        return pooled(role, url, ConnectionPool.unguarded(size), timeout, settings);
    }

    /** The same database and pool, with no statement timeout. */
    public Database untimed() {
        return new Database(name, ConnectionFactory.untimed(url), pool);
    }

    /** The database on each of the hosts that its address lists, standby or not. */
    public List<Database> hosts() {
        return Stream.of(url.hosts().split(",", -1))
                .map(host -> direct("the server", new PostgresUrl(host, url.database(), url.parameters())))
                .toList();
    }

    /** Opens a logical replication connection. The caller closes it. */
    public Connection replication(Duration socketTimeout) throws SQLException {
        PostgresUrl address = url.with("replication", "database")
                .with("assumeMinServerVersion", "15")
                .with("allowEncodingChanges", "true")
                .with("preferQueryMode", "simple");
        return new ConnectionFactory(address, "", socketTimeout).getConnection();
    }

    /**
     * Runs work on a pooled connection, and rolls back what it leaves uncommitted. The work should not ask the same
     * server for a second connection, since there may be only one.
     */
    public <T> T jdbc(Work<T> work) {
        return use(work.getClass(), pool.guardsAllWork, work);
    }

    /**
     * One attempt at work in a read-only transaction that has run no query yet, so it may still set its isolation level
     * and snapshot. It fails with {@linkplain Failure#isContention contention} rather than wait for a lock or keep the
     * application waiting. The work must wait for nothing else, or the server takes it for frozen and ends it.
     */
    public <T> T read(Work<T> work) {
        return use(work.getClass(), true, connection -> {
            int socketTimeout = connection.getNetworkTimeout();
            connection.setNetworkTimeout(Runnable::run, socketTimeout == 0 ? 0 : (int) READ_SOCKET_TIMEOUT.toMillis());
            connection.setAutoCommit(false);
            long start = System.nanoTime();
            try {
                Sql.execute(connection, "set transaction read only;" + READ_LIMITS);
                return work.on(connection);
            } catch (SQLException error) {
                // When tcp_user_timeout ends the session, the client sees only a broken connection.
                if ("08006".equals(error.getSQLState()) && System.nanoTime() - start > STALL.toNanos()) {
                    throw SqlFailures.stalled(name);
                }
                throw error;
            } finally {
                if (!connection.isClosed()) {
                    connection.setNetworkTimeout(Runnable::run, socketTimeout);
                }
            }
        });
    }

    /** For commands: repeats the work for as long as it fails with {@linkplain Failure#isContention contention}. */
    public <T> T retryOnContention(Supplier<T> work) {
        Interval notice = new Interval(Duration.ofSeconds(30));
        while (true) {
            try {
                return work.get();
            } catch (Failure failure) {
                if (!failure.isContention()) {
                    throw failure;
                }
                if (notice.due()) {
                    LOG.info("{} Trying again.", failure.text());
                }
                Waits.sleep(CONTENTION_PAUSE);
            }
        }
    }

    /** Guards a session outside the pool, from {@link #replication} or {@link #session}, as pooled work is guarded. */
    public LockGuard.Watch watch(Connection connection) {
        return pool.guard.watch(name, url, connection);
    }

    private <T> T use(Object caller, boolean guarded, Work<T> work) {
        long asked = System.nanoTime();
        try (Admission.Permit permit = pool.admission.enter(new Caller(this, caller), name)) {
            Connection connection = pool.borrow(factory, asked);
            LockGuard.Watch watch = guarded ? pool.guard.watch(name, url, connection) : null;
            long start = System.nanoTime();
            boolean reusable = false;
            try {
                T result = work.on(connection);
                reusable = true;
                return result;
            } catch (SQLException | RuntimeException thrown) {
                Failure ending = watch == null ? null : watch.ending();
                if (ending != null) {
                    throw ending;
                }
                Throwable cause = thrown instanceof JdbiException ? thrown.getCause() : thrown;
                reusable = cause instanceof SQLException error && SqlFailures.metLock(error);
                throw thrown;
            } finally {
                permit.took(System.nanoTime() - start);
                if (watch != null) {
                    watch.close();
                }
                pool.giveBack(connection, factory, reusable && (watch == null || !watch.gaveWay()));
            }
        } catch (SQLException error) {
            throw failure(error);
        }
    }

    @Override
    public void execute(String sql) {
        jdbc(connection -> {
            Sql.execute(connection, sql);
            return true;
        });
    }

    /** Like {@link #list}, but without Jdbi: for a query that runs with every batch, or that holds users' names. */
    public <T> List<T> rows(String sql, RowReader<T> reader, Object... arguments) {
        return use(reader.getClass(), pool.guardsAllWork, connection -> Sql.list(connection, sql, reader, arguments));
    }

    /** The one value that a query gives, as text. Like {@link #execute}, it looks for no parameters. */
    public String value(String sql) {
        return jdbc(connection -> Sql.value(connection, sql));
    }

    /** Whether an SQL condition is true. */
    public boolean holds(String condition) {
        return value("select " + condition).equals("t");
    }

    /** Within the work, this thread's {@link Queries} of this database run on the same connection. */
    public <T> T query(HandleCallback<T, SQLException> work) {
        return query(work.getClass(), work);
    }

    @Override
    public <T> T query(Object caller, HandleCallback<T, SQLException> work) {
        try {
            return inQuery.get() != null
                    ? jdbi.withHandle(work)
                    : use(caller, pool.guardsAllWork, connection -> {
                        inQuery.set(connection);
                        try {
                            return jdbi.withHandle(work);
                        } finally {
                            inQuery.remove();
                        }
                    });
        } catch (SQLException | JdbiException thrown) {
            throw failure(thrown);
        }
    }

    public <T> T inTransaction(HandleCallback<T, SQLException> work) {
        return query(work.getClass(), handle -> handle.inTransaction(work));
    }

    public void transaction(HandleConsumer<SQLException> work) {
        query(handle -> {
            handle.useTransaction(work);
            return true;
        });
    }

    /** A connection outside the pool and its limit, for session locks on staging. The caller closes it. */
    public Connection session() throws SQLException {
        return (pool.guardsAllWork ? ConnectionFactory.untimed(url) : factory).getConnection();
    }

    /** Like {@link #session}, for use with {@link #on}. Closing its connection ends it. */
    public Handle open() {
        try {
            return jdbi(this::session).open();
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

    /** Describes an error of this database, however deep a library has wrapped it. */
    public Failure failure(Exception thrown) {
        return Causes.find(thrown, SQLException.class)
                .map(error -> SqlFailures.classify(name, error))
                .orElseGet(() -> Failure.of(thrown));
    }

    /** Closes its pool. */
    @Override
    public void close() {
        pool.close();
    }

    @Override
    public String toString() {
        return name;
    }
}
