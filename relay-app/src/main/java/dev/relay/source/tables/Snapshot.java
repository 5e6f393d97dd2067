package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;

/** A read-only transaction that sees exactly the commits before an LSN. Only the making of a slot yields one. */
final class Snapshot implements AutoCloseable {
    private final long lsn;
    private final Connection connection;

    private Snapshot(long lsn, Connection connection) {
        this.lsn = lsn;
        this.connection = connection;
    }

    /** Makes the pipeline's own slot. That waits for the transactions that are writing now. */
    static Snapshot ofNewSlot(Database primary, String slot, boolean failover) {
        try {
            return take(
                    primary,
                    slot + " LOGICAL pgoutput (SNAPSHOT 'export'" + (failover ? ", FAILOVER)" : ")"),
                    Duration.ZERO);
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /** Borrows a slot for a moment. Empty if a transaction that is writing outlasts the patience. */
    static Optional<Snapshot> now(Database primary, Duration patience) {
        try {
            return Optional.of(take(
                    primary,
                    "relay_copy_" + UUID.randomUUID().toString().substring(0, 8)
                            + " TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')",
                    patience));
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

    private static Snapshot take(Database primary, String slot, Duration patience) throws SQLException {
        try (Connection sender = primary.replication(patience.isZero() ? patience : patience.plusMinutes(1))) {
            Sql.execute(
                    sender, "set idle_in_transaction_session_timeout = 0; set lock_timeout = " + patience.toMillis());
            List<@Nullable String> made =
                    Sql.rows(sender, "CREATE_REPLICATION_SLOT " + slot).get(0);
            Connection reader = primary.session();
            try {
                reader.setAutoCommit(false);
                Sql.execute(
                        reader,
                        "set transaction isolation level repeatable read, read only; set transaction snapshot "
                                + Sql.literal(requireNonNull(made.get(2)))
                                + "; set statement_timeout = 0; set lock_timeout = '10s'; set idle_in_transaction_session_timeout = '5min'");
                return new Snapshot(
                        LogSequenceNumber.valueOf(requireNonNull(made.get(1))).asLong(), reader);
            } catch (SQLException error) {
                reader.close();
                throw error;
            }
        }
    }

    long lsn() {
        return lsn;
    }

    Connection connection() {
        return connection;
    }

    @Override
    public void close() {
        Sql.hangUp(connection);
    }
}
