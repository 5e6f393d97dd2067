package dev.relay.source.slot;

import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The standbys in synchronized_standby_slots. A failover slot sends nothing that one of them lacks. */
public final class AwaitedStandbys {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** For how long an empty setting is trusted, which spares each batch a query. */
    private static final long TRUST_NANOS = Duration.ofSeconds(1).toNanos();

    private static final String HOLDING_BACK = """
            select name || case when standby.slot_type is distinct from 'physical' then ', which is not a physical slot there'
                                when standby.wal_status = 'lost' or to_jsonb(standby) ->> 'invalidation_reason' is not null
                                    then ', which is invalidated'
                                when not standby.active then ', whose standby is not connected'
                                else ', whose standby is behind' end
            from pg_replication_slots own
            cross join regexp_split_to_table(current_setting('synchronized_standby_slots', true), ',') listed
            cross join lower(btrim(listed, ' "')) name
            left join pg_replication_slots standby on standby.slot_name = name
            where own.slot_name = ? and (to_jsonb(own) ->> 'failover')::boolean and name <> ''
              and (standby.active and standby.slot_type = 'physical' and standby.restart_lsn - '0/0' >= ?) is not true
            """;

    private final Database primary;
    private volatile long noneUntil = System.nanoTime();

    public AwaitedStandbys(Database primary) {
        this.primary = primary;
    }

    /** PostgreSQL holds back only the stream. What a query has read must likewise wait until a failover cannot undo it. Thread-safe. */
    public void awaitPresent(String slot) {
        if (System.nanoTime() - noneUntil < 0) {
            return;
        }
        Optional<Long> present = primary.find(
                "select pg_current_wal_flush_lsn() - '0/0' where current_setting('synchronized_standby_slots', true) <> ''",
                long.class);
        if (present.isEmpty()) {
            noneUntil = System.nanoTime() + TRUST_NANOS;
        } else if (!Waits.until(
                TIMEOUT, () -> obstacle(primary, slot, present.get()).isEmpty())) {
            obstacle(primary, slot, present.get()).ifPresent(cause -> {
                throw Failure.contention(cause);
            });
        }
    }

    /** Names those that are away, or have yet to reach the WAL position. */
    static Optional<String> obstacle(Database primary, String slot, long lsn) {
        List<String> standbys = primary.list(HOLDING_BACK, String.class, slot, lsn);
        return standbys.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        "the primary holds changes back, because synchronized_standby_slots names "
                                + String.join(", and ", standbys)
                                + ". Get that standby streaming, or take its slot out of synchronized_standby_slots and reload.");
    }
}
