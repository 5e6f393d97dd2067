package dev.relay.source.log;

import dev.relay.failure.BestEffort;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.slot.PgOutput;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.Handle;

/**
 * Finds the error that a subscription keeps failing with. PostgreSQL writes it only to its log, so this does what the
 * apply worker does: it reads the slot's next rows, without consuming them, and inserts them, without committing.
 * Thread-safe.
 */
final class ApplyError {

    private static final String DISK_FULL = "53100";

    private static final String NEXT_CHANGES = """
            select data from (
                select data, sum(length(data)) over (rows between unbounded preceding and 1 preceding) as before
                from %s) change
            where coalesce(before, 0) < 8000000
            """.formatted(RowApplier.PEEK);

    private final Database primary;
    private final Database staging;
    private List<Long> foundAt = List.of();
    private Optional<String> found = Optional.empty();

    ApplyError(Database primary, Database staging) {
        this.primary = primary;
        this.staging = staging;
    }

    /** The cause with its remedy, and no value of any row. It is looked for once for each of the apply worker's errors. */
    synchronized Optional<String> find(Registration registration, long applyErrors) {
        List<Long> now = List.of(registration.revision(), applyErrors);
        if (applyErrors > 0 && !now.equals(foundAt)) {
            // This fails if the slot is in use, or Relay's role lacks a right. The last answer is then kept.
            BestEffort.run(() -> {
                List<byte[]> changes = new ArrayList<>();
                found = primary.query(handle -> tryToRead(handle, registration, changes))
                        .or(() -> staging.jdbc(connection -> tryToStage(connection, registration, changes)));
                foundAt = now;
            });
        }
        return applyErrors > 0 ? found : Optional.empty();
    }

    /** Whether no subscription could ever get past the slot's next rows. */
    boolean isPermanent(Registration registration) {
        return find(registration, 1)
                .filter(cause -> cause.endsWith(skipping(registration)))
                .isPresent();
    }

    private static Optional<String> tryToRead(Handle primary, Registration registration, List<byte[]> changes)
            throws SQLException {
        try {
            primary.useTransaction(unused -> {
                primary.execute("set local statement_timeout = '5s'");
                String slot = registration.capture();
                changes.addAll(
                        Sql.list(primary.getConnection(), NEXT_CHANGES, row -> row.getBytes(1), slot, null, slot));
            });
            return Optional.empty();
        } catch (SQLException error) {
            return Optional.of(cannotSend(primary.getConnection(), registration, error));
        }
    }

    private static String cannotSend(Connection connection, Registration registration, SQLException error)
            throws SQLException {
        String row = "a row of " + registration.queue().table();
        if (RowApplier.isEncodingError(error)) {
            return row + " has an invalid byte sequence for UTF8 in the primary's encoding, "
                    + Sql.value(connection, "show server_encoding")
                    + ", so the primary cannot send it. Correct that row"
                    + skipping(registration);
        }
        if (SqlFailures.causedByData(error)) {
            return "the source's where fails on " + row + " (SQLSTATE " + error.getSQLState() + "). Correct the where"
                    + skipping(registration);
        }
        throw error;
    }

    /** The WAL keeps the row as it was written, so no change to the table or the publication lets it through. */
    private static String skipping(Registration registration) {
        return ", then run: relay recover " + registration.name() + " --force";
    }

    private static Optional<String> tryToStage(Connection connection, Registration registration, List<byte[]> changes)
            throws SQLException {
        // Negative numbers leave the queue's sequence alone.
        RowApplier applier = new RowApplier(connection, registration, "-1 - (random() * 1e18)::int8", column -> true);
        try {
            for (byte[] change : changes) {
                applier.apply(PgOutput.decode(ByteBuffer.wrap(change)));
            }
            return applier.metStrays()
                    ? Optional.of("the slot holds a change that is no INSERT into "
                            + registration.queue().table() + ". Leave the publication and the table's name alone"
                            + skipping(registration))
                    : Optional.empty();
        } catch (SQLException error) {
            return Optional.of(cannotStage(registration, error));
        }
    }

    static String cannotStage(Registration registration, SQLException error) throws SQLException {
        String state = String.valueOf(error.getSQLState());
        String refused = "staging refuses a row of " + registration.queue().table();
        if (state.equals(RowApplier.ROW_TOO_BIG)) {
            return refused + ": " + SqlFailures.serverMessage(error) + ". " + RowWidth.REMEDY + skipping(registration);
        }
        if (state.equals(DISK_FULL)) {
            return "staging has a full disk. Add space, or let the queues drain: capture then resumes by itself.";
        }
        // The message of a broken constraint names the constraint. Only its detail has the values.
        if (state.startsWith("23")) {
            return refused + ": " + SqlFailures.serverMessage(error) + ". Remove that constraint from the queue.";
        }
        if (SqlFailures.causedByData(error) || state.equals("42703")) {
            return refused + " (SQLSTATE " + state + "). Start relay run, which fits the queue to the row's columns,"
                    + " and undo any change that was made to the queue by hand.";
        }
        throw error;
    }
}
