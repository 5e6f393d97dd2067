package dev.relay.source.log;

import dev.relay.config.Quantities;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.Report;
import dev.relay.source.slot.Lsn;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.PgOutput;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Moves the rows that a slot holds into the queue, where no subscription could. It passes over only what can never be
 * staged. An outbox that deletes its rows has them nowhere else.
 */
final class SlotRescue {
    /** Less than any WAL record. */
    private static final int PRECISION = 8;

    private static final String NO_PUBLICATION = "42704";

    private final Database primary;
    private final Database staging;
    private final Registration registration;
    private final Predicate<String> wanted;
    private long rows;
    private long skipped;

    /** Rows get only the wanted columns, so one that was too wide for the queue may now fit. */
    SlotRescue(Database primary, Database staging, Registration registration, Predicate<String> wanted) {
        this.wanted = wanted;
        this.primary = primary;
        this.staging = staging;
        this.registration = registration;
    }

    /** The slot must have no reader. */
    void run(Slot slot, Report report) {
        long end = slot.confirmedLsn() + slot.lag();
        // A pooled session may not keep a transaction waiting, as this one does while staging takes the rows.
        try (Connection source = primary.session()) {
            source.setAutoCommit(false);
            for (long position = slot.confirmedLsn(); position < end; ) {
                position = rescue(source, position, end);
                Sql.execute(
                        source,
                        "select pg_replication_slot_advance('%s', '%s')"
                                .formatted(registration.capture(), Lsn.text(position)));
            }
        } catch (SQLException error) {
            // Nothing was published after the publication was dropped.
            if (!NO_PUBLICATION.equals(error.getSQLState())) {
                throw primary.failure(error);
            }
        }
        if (rows + skipped > 0) {
            report.result("queued " + Quantities.counted(rows, "row") + " from the slot"
                    + (skipped == 0
                            ? "."
                            : ", and passed over " + Quantities.counted(skipped, "transaction")
                                    + " or row that cannot be staged."));
        }
    }

    /** Returns the LSN up to which all is dealt with. The primary does not say which transaction it cannot send, so a search finds it. */
    private long rescue(Connection source, long from, long end) throws SQLException {
        SQLException error = readError(source, end);
        if (error == null) {
            return stage(source, end);
        }
        long readable = from;
        long unreadable = end;
        while (unreadable - readable > PRECISION) {
            long middle = (readable + unreadable) >>> 1;
            SQLException there = readError(source, middle);
            error = there == null ? error : there;
            readable = there == null ? middle : readable;
            unreadable = there == null ? unreadable : middle;
        }
        long staged = readable == from ? from : stage(source, readable);
        if (staged < readable) {
            return staged;
        }
        if (NO_PUBLICATION.equals(error.getSQLState())) {
            throw error;
        }
        skipped++;
        return unreadable;
    }

    private @Nullable SQLException readError(Connection source, long upTo) throws SQLException {
        String slot = registration.capture();
        try {
            Sql.list(source, "select count(*) from " + RowApplier.PEEK, row -> true, slot, Lsn.text(upTo), slot);
            return null;
        } catch (SQLException error) {
            if (!SqlFailures.causedByData(error) && !NO_PUBLICATION.equals(error.getSQLState())) {
                throw error;
            }
            return error;
        } finally {
            source.rollback();
        }
    }

    /** Stages the next transactions, and returns where they end. */
    private long stage(Connection source, long upTo) throws SQLException {
        try (PreparedStatement select = source.prepareStatement("select data from " + RowApplier.PEEK)) {
            select.setString(1, registration.capture());
            select.setString(2, Lsn.text(upTo));
            select.setString(3, registration.capture());
            select.setFetchSize(100);
            ResultSet changes = select.executeQuery();
            return staging.jdbc(queue -> {
                RowApplier applier = new RowApplier(queue, registration, "default", wanted);
                long reached = upTo;
                while (changes.next()) {
                    Message message = PgOutput.decode(ByteBuffer.wrap(changes.getBytes(1)));
                    reached = message instanceof Message.Commit commit ? commit.endLsn() : reached;
                    applyOrSkip(queue, applier, message);
                }
                queue.commit();
                return reached;
            });
        }
    }

    private void applyOrSkip(Connection queue, RowApplier applier, Message message) throws SQLException {
        Savepoint before = queue.setSavepoint();
        try {
            rows += applier.apply(message) ? 1 : 0;
        } catch (SQLException error) {
            if (!RowApplier.ROW_TOO_BIG.equals(error.getSQLState())) {
                throw Failure.needsPerson(ApplyError.cannotStage(registration, error)
                        + " Or give up the rows that the slot holds: SELECT pg_drop_replication_slot('"
                        + registration.capture() + "')");
            }
            queue.rollback(before);
            skipped++;
        }
        queue.releaseSavepoint(before);
    }
}
