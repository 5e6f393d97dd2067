package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Horizon;
import dev.relay.staging.Registration;
import java.sql.Array;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Follows the primary's transactions through the slot and the queue, and records how many have passed both. */
final class ProgressWatch {
    /** While the log table is quiet, how far the primary's transaction ids may move before that is written down. */
    private static final long XID_STRIDE = 1_000_000;

    /**
     * The present horizon, its oldest transaction, and then the end of the WAL. A snapshot lists no subtransactions, so each id
     * is asked about. The horizon is NULL if that would take long, or if it would make a long command.
     */
    private static final String NOW = """
            with seen as materialized (
                select low, high, array(
                    select id & 4294967295 from generate_series(low, high) id, cast(id::text as xid8) full_id
                    where high - low <= 10000
                      and case when pg_visible_in_snapshot(full_id, snapshot) then pg_xact_status(full_id) = 'in progress' else true end) as xids
                from pg_current_snapshot() snapshot,
                     lateral (select pg_snapshot_xmin(snapshot)::text::int8, pg_snapshot_xmax(snapshot)::text::int8) bounds (low, high))
            select case when cardinality(xids) between 1 and 1000 then xids end, low & 4294967295, pg_current_wal_insert_lsn() - '0/0'
            from seen""";

    /** A moment on the primary, with the end of its WAL and of the queue. */
    private record Mark(Horizon horizon, long lsn, long head) {}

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
        Mark now = primary.one(NOW, row -> new Mark(horizon(row.getArray(1), row.getLong(2)), row.getLong(3), head));
        Mark awaited = committed == null || slot.confirmedLsn() >= now.lsn() ? now : committed;
        boolean confirmed = slot.confirmedLsn() >= awaited.lsn();
        committed = confirmed ? now : awaited;
        if (confirmed && staged == null) {
            staged = awaited;
            stagedThrough = head;
        }

        Long recorded = registration.deliveredXid();
        Horizon reached = null;
        boolean news = head != recordedHead;
        recordedHead = head;
        if (staged != null && registration.queue().oldest(staging) > stagedThrough) {
            reached = staged.horizon();
            news |= staged.head() != deliveredHead
                    || (recorded != null && Math.abs(reached.oldest() - recorded) > XID_STRIDE);
            deliveredHead = staged.head();
            staged = null;
        }
        return news
                ? new DeliveryProgress(staging).record(registration, reached, slot.confirmedLsn())
                : registration.witness();
    }

    /** Behind a long transaction, the last horizon that has it is as far as any can get. */
    private Horizon horizon(@Nullable Array xids, long oldest) throws SQLException {
        if (xids != null) {
            return new Horizon(Sql.longs(xids));
        }
        return committed != null && committed.horizon().xids().contains(oldest)
                ? committed.horizon()
                : new Horizon(List.of(oldest));
    }
}
