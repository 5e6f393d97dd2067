package dev.relay.enrich;

import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jdbi.v3.core.HandleCallback;

/** How one lookup reads the primary: it never writes, never queues behind DDL, and never has rows hidden from it. */
final class PrimaryReads {
    /** All pipelines share a few connections, so none may sit on one while it waits for a lock. */
    static final String LOCK_TIMEOUT = "50ms";

    private static final Duration LONGEST_LOCK_WAIT = Duration.ofSeconds(5);
    private static final long LONGEST_PAUSE_MILLIS = 1_000;

    private final Database primary;
    private final Policies policies = new Policies();

    /** Whether policies applied to the last read, all of which let every row through. */
    private boolean underPolicies;

    PrimaryReads(Database primary) {
        this.primary = primary;
    }

    /** Runs work on a connection. While a table is locked, it gives the connection back, waits, and starts again. */
    <T> T connected(HandleCallback<T, SQLException> work) {
        long start = System.nanoTime();
        for (long pause = 50; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS)) {
            try {
                return primary.query(work);
            } catch (Failure failure) {
                if (!failure.isContention()) {
                    throw failure;
                }
                if (System.nanoTime() - start > LONGEST_LOCK_WAIT.toNanos()) {
                    throw Failure.contention(
                            "a table that events are looked up in is locked on " + primary
                                    + ". Delivery goes on when the transaction that holds the lock ends; pg_locks shows which it is.");
                }
            }
            Waits.sleep(Duration.ofMillis(pause));
        }
    }

    /**
     * Runs work in a transaction, and throws a {@link Failure} if row security may have hidden a row from it.
     *
     * @param query one with no parameters that names the same tables as the work
     */
    <T> T seeingAllRows(Connection connection, String query, Database.Work<T> work) throws SQLException {
        if (!underPolicies) {
            try {
                // With row security off, PostgreSQL refuses whatever a policy would apply to, in views and functions
                // too.
                return inTransaction(connection, "off", work);
            } catch (SQLException error) {
                if (!"42501".equals(error.getSQLState())) {
                    throw error;
                }
            }
        }
        return inTransaction(connection, "on", same -> {
            // Checked first as well, since a policy that is not meant for Relay may fail, as on a setting that it
            // lacks.
            Sql.execute(same, "prepare relay_tables as " + query + "; deallocate relay_tables");
            policies.requireNothingHidden(same);
            T result = work.on(same);
            underPolicies = policies.requireNothingHidden(same);
            return result;
        });
    }

    private static <T> T inTransaction(Connection connection, String rowSecurity, Database.Work<T> work)
            throws SQLException {
        connection.setAutoCommit(false);
        try {
            // Each batch is planned for its own size.
            Sql.execute(connection, """
                    set transaction read only; set local lock_timeout = '%s'; set local row_security = %s;
                    set local plan_cache_mode = force_custom_plan
                    """.formatted(LOCK_TIMEOUT, rowSecurity));
            return work.on(connection);
        } finally {
            if (!connection.isClosed()) {
                connection.rollback();
                connection.setAutoCommit(true);
            }
        }
    }
}
