package dev.relay.source.slot;

import dev.relay.config.Quantities;
import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** A replication slot, as it stands. Sizes are in bytes. It shares its name with a publication. It is active while it streams, not while it is peeked at. */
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

    public static final String WENT_BACK = "the primary went back in time, as when it is restored";

    public static Optional<Slot> find(Database primary, String name) {
        return primary.query(handle -> Optional.ofNullable(find(handle, name)));
    }

    public static @Nullable Slot find(Handle primary, String name) {
        return primary.select("""
                        select exists (select from pg_stat_replication where pid = active_pid),
                               wal_status = 'lost' or to_jsonb(s) ->> 'invalidation_reason' is not null,
                               exists (select from pg_stat_replication where pid = active_pid and sync_state <> 'async'),
                               catalog_xmin::text::int8, confirmed_flush_lsn - '0/0',
                               pg_current_wal_lsn() - restart_lsn, greatest(0, pg_current_wal_lsn() - confirmed_flush_lsn)
                        from pg_replication_slots s where slot_name = ?
                        """, name)
                .map((row, context) -> new Slot(
                        row.getBoolean(1),
                        row.getBoolean(2),
                        row.getBoolean(3),
                        row.getLong(4),
                        row.getLong(5),
                        row.getLong(6),
                        row.getLong(7)))
                .findOne()
                .orElse(null);
    }

    public static String createSql(String name, boolean failover) {
        return "select pg_create_logical_replication_slot('%s', 'pgoutput'%s);\n"
                .formatted(name, failover ? ", failover => true" : "");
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

    /** How it harms the primary. The reader is what streams from it. */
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
                () -> primary.query(handle -> handle.select(
                                "select not exists (select from pg_replication_slots where slot_name = ? and active)",
                                name)
                        .mapTo(boolean.class)
                        .one()));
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

    /** The problem with a slot whose pipeline staging does not know. */
    public static String unread(String pipeline) {
        return "its setup has not finished, and its slot holds WAL on the primary. Finish it with relay setup, or run: relay teardown "
                + pipeline;
    }
}
