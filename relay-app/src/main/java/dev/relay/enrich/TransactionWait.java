package dev.relay.enrich;

import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.List;

/** Like {@link CommitWait}, for changes, which name their transactions. */
public record TransactionWait(Database primary) {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** The stream's ids are 32 bits wide. One this far ahead of the primary's is from the previous time round. */
    private static final long AHEAD = 100_000_000;

    void untilVisible(List<PendingEvent> batch) {
        untilVisible(batch.stream()
                .mapToLong(event -> event.staged().commit().xid())
                .filter(xid -> xid != 0)
                .distinct()
                .toArray());
    }

    public void untilVisible(long[] xids) {
        if (xids.length > 0 && !Waits.until(TIMEOUT, () -> areVisible(xids))) {
            throw Failure.unavailable(
                    "a lookup waits for a commit to finish on " + primary + ". Check its synchronous standbys.");
        }
    }

    /** An id that is ahead, and that no transaction has locked, is from a primary that has been lost or replaced. */
    private boolean areVisible(long[] xids) {
        return primary.one("""
                select not exists (
                    select from unnest(?::int8[]) xid, pg_current_snapshot() now
                    where (xid - pg_snapshot_xmax(now)::text::int8) & 4294967295 < ?
                          and xid in (select transactionid::text::int8 from pg_locks where locktype = 'transactionid')
                       or xid in (select running::text::int8 & 4294967295 from pg_snapshot_xip(pg_current_snapshot()) running))
                """, boolean.class, xids, AHEAD);
    }
}
