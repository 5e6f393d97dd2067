package dev.relay.source.slot;

import dev.relay.config.Quantities;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A replication slot, which shares its name with a publication. Sizes are in bytes. It counts as active while it
 * streams, and not while a query peeks at it.
 */
public record Slot(
        boolean active,
        boolean lost,
        boolean synchronous,
        long catalogXmin,
        long confirmedLsn,
        long walHeld,
        long lag) {
    /** Slots that survive a failover came with this release. */
    public static final int FAILOVER_VERSION = 17;

    /** From this release a publication can send stored generated columns. */
    public static final int GENERATED_COLUMNS_VERSION = 18;

    public static final String WENT_BACK = "the primary went back in time, as when it is restored";

    public static Optional<Slot> find(Database primary, String name) {
        return primary.find("""
                        select exists (select from pg_stat_replication where pid = active_pid),
                               wal_status = 'lost' or to_jsonb(s) ->> 'invalidation_reason' is not null,
                               exists (select from pg_stat_replication where pid = active_pid and sync_state <> 'async'),
                               catalog_xmin::text::int8, confirmed_flush_lsn - '0/0',
                               pg_current_wal_lsn() - restart_lsn, greatest(0, pg_current_wal_lsn() - confirmed_flush_lsn)
                        from pg_replication_slots s where slot_name = ?
                        """, Slot.class, name);
    }

    /** Whether it can still be read from where it stands. A primary that was restored may have less WAL than it has confirmed. */
    public boolean isReadable(long endOfWal) {
        return !lost && confirmedLsn <= endOfWal;
    }

    public static String createSql(String name, boolean failover) {
        return "select pg_create_logical_replication_slot('%s', 'pgoutput'%s);\n"
                .formatted(name, failover ? ", failover => true" : "");
    }

    /** The options that each of Relay's publications has. */
    public static String publicationOptions(Server primary) {
        return "publish_via_partition_root = true"
                + (primary.version() >= GENERATED_COLUMNS_VERSION ? ", publish_generated_columns = stored" : "");
    }

    /** Why changes may have been missed, if the slot shows that. */
    public static Optional<String> gap(@Nullable Slot slot, String name) {
        if (slot == null) {
            return Optional.of("the slot " + name + " is gone from the primary, as after a failover");
        }
        return slot.lost
                ? Optional.of("the primary invalidated the slot " + name + ", as when it passes max_slot_wal_keep_size")
                : Optional.empty();
    }

    /** The ways in which it harms the primary. {@code reader} names what streams from it. */
    public List<String> problems(long maxWalHeld, String reader) {
        List<String> problems = new ArrayList<>();
        if (walHeld > maxWalHeld) {
            problems.add("the slot holds " + Quantities.size(walHeld) + " of WAL on the primary, over max_wal_held ("
                    + Quantities.size(maxWalHeld) + "). Get " + reader
                    + " streaming, and end any old transaction on the primary.");
        }
        if (synchronous) {
            problems.add("the primary counts " + reader + " as a synchronous standby, which slows every commit. "
                    + Prerequisites.NAME_THE_STANDBYS);
        }

        return problems;
    }

    /** The slot, once it has no reader. */
    public static Optional<Slot> awaitIdle(Database primary, String name) {
        // The sender takes a moment to notice that its reader has gone.
        boolean idle = Waits.until(
                Duration.ofSeconds(20),
                () -> !primary.exists("select from pg_replication_slots where slot_name = ? and active", name));
        if (!idle) {
            throw Failure.needsPerson("the slot " + name + " is still in use on " + primary
                    + ". End the process that pg_replication_slots.active_pid names, and run this command again.");
        }
        return find(primary, name);
    }

    /** Drops the slot and its publication, if they exist. */
    public static void drop(Database primary, String name) {
        awaitIdle(primary, name);
        primary.execute("select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = '"
                + name + "'");

        // A mirror also has a schema of that name, for the function that takes a table out of its publication.
        primary.execute("""
                set lock_timeout = '3s';
                drop publication if exists %1$s;
                drop function if exists %1$s.unpublish(regclass);
                drop schema if exists %1$s
                """.formatted(name));
    }
}
