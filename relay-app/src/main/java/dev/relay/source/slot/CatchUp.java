package dev.relay.source.slot;

import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Registration;
import java.time.Duration;

/** A moment on the primary, and whether everything committed before it has been staged. */
public final class CatchUp {
    private final Database primary;
    private final String lsn;

    /** Marks the present. */
    public CatchUp(Database primary) {
        this.primary = primary;
        // The insert position covers asynchronous commits. Taking a transaction id writes a commit record after it,
        // and no row, which gets that position flushed and gives the slot something past it to reach.
        this.lsn = primary.one(
                "select pg_current_wal_insert_lsn(), pg_current_xact_id(), set_config('synchronous_commit', 'off', true)",
                String.class);
    }

    public boolean isStaged(Registration registration) {
        return primary.exists("""
                select from pg_replication_slots where slot_name = ? and confirmed_flush_lsn >= ?::pg_lsn
                """, registration.capture(), lsn);
    }

    /** Waits for all that is committed now to be staged. Returns whether it was in time. */
    public static boolean within(Duration timeout, Database primary, Registration registration) {
        CatchUp now = new CatchUp(primary);
        return Waits.until(timeout, () -> now.isStaged(registration));
    }
}
