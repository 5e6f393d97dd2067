package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Registration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Follows the primary's transactions through the slot and the queue, and records how many have passed both. */
final class ProgressWatch {
    /** While the log table is quiet, how far the primary's transaction ids may move before that is written down. */
    private static final long XID_STRIDE = 1_000_000;

    /** A moment at which the primary's transactions before an id had ended, with the end of its WAL and of the queue. */
    private record Mark(long xid, long lsn, long head) {}

    private final Database primary;
    private final Database staging;
    private List<Object> history = List.of();
    private @Nullable Mark committed;
    private @Nullable Mark staged;
    private long stagedThrough;
    private long recordedHead = -1;
    private long deliveredHead = -1;

    ProgressWatch(Database primary, Database staging) {
        this.primary = primary;
        this.staging = staging;
    }

    /** Whether all that was staged has been recorded as delivered. */
    boolean isSettled() {
        return deliveredHead == recordedHead;
    }

    /**
     * A row counts only once it has left the queue, since the queue can be lost too. It writes nothing while nothing
     * happens. Returns the pipeline's witness counter, which rises with each write.
     */
    long look(Registration registration, Slot slot) {
        List<Object> current = List.of(registration.revision(), registration.identity());
        if (!current.equals(history)) {
            history = current;
            committed = null;
            staged = null;
        }
        long head = registration.queue().head(staging);
        Mark now = primary.one(
                "select pg_snapshot_xmin(pg_current_snapshot())::xid::text::int8, pg_current_wal_insert_lsn() - '0/0'",
                row -> new Mark(row.getLong(1), row.getLong(2), head));
        Mark awaited = committed == null || slot.confirmedLsn() >= now.lsn() ? now : committed;
        boolean confirmed = slot.confirmedLsn() >= awaited.lsn();
        committed = confirmed ? now : awaited;
        if (confirmed && staged == null) {
            staged = awaited;
            stagedThrough = head;
        }

        Long recorded = registration.deliveredXid();
        Long delivered = recorded;
        boolean news = head != recordedHead;
        recordedHead = head;
        if (staged != null && registration.queue().oldest(staging) > stagedThrough) {
            delivered = staged.xid();
            news |= staged.head() != deliveredHead || (recorded != null && Math.abs(delivered - recorded) > XID_STRIDE);
            deliveredHead = staged.head();
            staged = null;
        }
        return news
                ? new DeliveryProgress(staging).record(registration, delivered, slot.confirmedLsn())
                : registration.witness();
    }
}
