package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.postgres.Database;
import dev.relay.postgres.LockGuard;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Lsn;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A read-only transaction that sees exactly the commits before an LSN. Only the making of a slot yields one, so it lives
 * on a replication connection. It holds a table's lock only during one {@link #read}, and is given up as soon as a
 * statement of the application waits for it, as CREATE INDEX CONCURRENTLY does for any old snapshot.
 */
final class SlotSnapshot implements AutoCloseable {
    private final Database primary;
    private final long lsn;
    private final Connection connection;
    private final LockGuard.Watch watch;
    private final Interval ping = new Interval(Duration.ofSeconds(5));
    private boolean lost;

    private SlotSnapshot(Database primary, long lsn, Connection connection) {
        this.primary = primary;
        this.lsn = lsn;
        this.connection = connection;
        this.watch = primary.watch(connection);
    }

    /** Makes the pipeline's own slot. That waits for the transactions that are writing now. */
    static SlotSnapshot ofNewSlot(Database primary, String slot, boolean failover) {
        try {
            return take(
                    primary,
                    slot + " LOGICAL pgoutput (SNAPSHOT 'use'" + (failover ? ", FAILOVER)" : ")"),
                    "",
                    Duration.ZERO);
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /** Borrows a slot for a moment. Empty if a transaction that is writing outlasts the timeout. */
    static Optional<SlotSnapshot> now(Database primary, Duration timeout) {
        String slot = "relay_copy_" + UUID.randomUUID().toString().substring(0, 8);
        try {
            return Optional.of(take(
                    primary,
                    slot + " TEMPORARY LOGICAL pgoutput (SNAPSHOT 'use')",
                    "select pg_drop_replication_slot('" + slot + "');",
                    timeout));
        } catch (SQLException error) {
            if ("55P03".equals(error.getSQLState())) {
                return Optional.empty();
            }
            throw "53400".equals(error.getSQLState())
                    ? Failure.needsPerson(
                            primary
                                    + " has no replication slot free, and a copy borrows one. Raise max_replication_slots and restart.")
                    : primary.failure(error);
        }
    }

    private static SlotSnapshot take(Database primary, String slot, String afterwards, Duration timeout)
            throws SQLException {
        Connection connection = primary.replication(timeout.isZero() ? timeout : timeout.plusMinutes(5));
        try {
            Sql.execute(
                    connection,
                    "set idle_in_transaction_session_timeout = '1min'; set lock_timeout = " + timeout.toMillis());
            Sql.execute(connection, "begin isolation level repeatable read, read only");
            List<@Nullable String> made =
                    Sql.rows(connection, "CREATE_REPLICATION_SLOT " + slot).get(0);
            Sql.execute(connection, afterwards + "savepoint unlocked");
            return new SlotSnapshot(primary, Lsn.parse(requireNonNull(made.get(1))), connection);
        } catch (SQLException error) {
            connection.close();
            throw error;
        }
    }

    long lsn() {
        return lsn;
    }

    /** Runs work that waits for nothing else, and frees its locks. Empty if it met a lock, or the snapshot {@link #isLost}. */
    <T> Optional<T> read(Database.Work<T> work) throws SQLException {
        try {
            try {
                Sql.execute(connection, Database.READ_LIMITS);
                return Optional.of(work.on(connection));
            } finally {
                Sql.execute(connection, "rollback to unlocked");
            }
        } catch (SQLException error) {
            // Whether the primary is down shows when the next snapshot is taken.
            lost = watch.gaveWay() || !connection.isValid(5);
            if (lost || primary.failure(error).isContention()) {
                return Optional.empty();
            }
            throw error;
        }
    }

    /** Must be asked now and then, or the primary takes this process for frozen and ends the snapshot. */
    boolean isLost() {
        try {
            lost = lost || watch.gaveWay() || (ping.due() && !connection.isValid(5));
            return lost;
        } catch (SQLException impossible) {
            throw primary.failure(impossible);
        }
    }

    @Override
    public void close() {
        watch.close();
        Sql.closeQuietly(connection);
    }
}
