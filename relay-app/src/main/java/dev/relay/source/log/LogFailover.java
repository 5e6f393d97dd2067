package dev.relay.source.log;

import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.slot.Fork;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Failovers;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.SubscriptionRecord;
import dev.relay.staging.SubscriptionRecord.Position;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges a log's capture after a promotion. A subscription resumes where its last transaction ended, whatever the
 * timeline. So nothing is lost if that is at or before the fork, and the slot was there before the fork too.
 */
record LogFailover(Database primary, Database staging) {
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(5);

    /**
     * What the primary shows of the slot's past.
     *
     * @param inherited it is the old primary's slot, or a copy of it
     * @param start where its reader has resumed; null if it has none, or Relay's role may not see it
     */
    private record Past(boolean inherited, @Nullable Long start) {}

    Registration follow(Registration seen) {
        Server server = Server.of(primary);
        seen.requireSamePrimary(primary, server);
        return follow(seen, server);
    }

    /** Records the verdict. While there can be none yet, the result is still on the old timeline. */
    Registration follow(Registration seen, Server server) {
        String timeline = seen.identity().primaryTimeline();
        if (server.timeline().equals(timeline) || !new Migrations(staging).isCurrent()) {
            return seen;
        }

        Fork fork = Fork.of(primary, server, timeline).orElse(null);
        if (fork == null) {
            return new Failovers(staging)
                    .followPrimary(
                            seen,
                            server.timeline(),
                            List.of(Fork.NO_COMMON_HISTORY),
                            () -> new DeliveryProgress(staging).forget(seen));
        }
        // A role that may only read can still judge.
        new Findings().check(() -> new DeliveryProgress(staging).cutAt(seen, fork.lsn()));
        SubscriptionRecord subscription = new SubscriptionRecord(staging, seen.name());
        Position position = subscription.position();
        boolean ahead = position.applied() != null && position.applied() > fork.lsn();
        // An apply worker that is still on the old primary would wait a minute for a silent host, and one that is ahead
        // must not connect here.
        boolean stops = (position.receiving() || ahead)
                && Slot.find(primary, seen.capture())
                        .filter(slot -> !slot.active())
                        .isPresent();
        boolean paused = stops && subscription.setEnabled(false);
        try {
            if (stops) {
                Waits.until(STOP_PATIENCE, () -> !subscription.position().running());
            }
            return judge(seen, server, fork, subscription, position.enabled());
        } finally {
            if (paused) {
                subscription.setEnabled(true);
            }
        }
    }

    private Registration judge(
            Registration seen, Server server, Fork fork, SubscriptionRecord subscription, boolean enabled) {
        // In this order, a slot that is still unread shows that the position was reached on the old timeline.
        Position position = subscription.position();
        Slot slot = Slot.find(primary, seen.capture()).orElse(null);
        boolean streaming = slot != null && slot.active();
        boolean unread = slot == null || (!streaming && slot.confirmedLsn() <= fork.lsn());
        Past past = past(seen, server, fork);
        Long resumed = streaming && past.start() != null ? past.start() : position.applied();

        if (streaming && past.start() == null && (resumed == null || resumed > fork.lsn())) {
            // Another role may see it, so this is no verdict.
            throw Failure.unavailable(
                    "the primary has failed over, and this role cannot see where the subscription resumed."
                            + " Start relay run, or GRANT pg_read_all_stats to the role in the source's url.");
        }

        List<String> gaps = new ArrayList<>();
        Slot.gap(slot, seen.capture()).ifPresent(gaps::add);
        if (resumed != null && resumed > fork.lsn()) {
            gaps.add(fork.passed(resumed, unread));
        } else if (slot != null && gaps.isEmpty()) {
            long staged = Math.max(resumed == null ? 0 : resumed, seen.primaryLsn());
            if (!past.inherited() && slot.confirmedLsn() > Math.min(staged, fork.lsn())) {
                gaps.add(Fork.lateSlot(seen.capture()));
            } else if (!streaming && (resumed == null || enabled)) {
                // It may yet take more from the old primary. Its connection to this one will tell.
                return seen;
            }
        }
        if (resumed == null && seen.primaryLsn() > fork.lsn()) {
            gaps.add(fork.passed(seen.primaryLsn(), false));
        }
        return new Failovers(staging).followPrimary(seen, server.timeline(), gaps, () -> {
            if (unread && slot != null) {
                subscription.rewind(fork.lsn());
            }
        });
    }

    /**
     * A slot from before the fork is inherited if it cannot have been made on the standby: PostgreSQL 15 makes none
     * there, and later releases no failover slot. A WAL sender shows the command that started it.
     */
    private Past past(Registration seen, Server server, Fork fork) {
        return primary.query(handle -> handle.select("""
                        select (to_jsonb(s) -> 'synced')::boolean or restart_lsn - '0/0' <= ? and (? or (to_jsonb(s) -> 'failover')::boolean),
                               (select substring(query from ' LOGICAL (\\w+/\\w+)')::pg_lsn - '0/0' from pg_stat_activity where pid = active_pid)::int8
                        from pg_replication_slots s where slot_name = ?
                        """, fork.lsn(), server.version() == 15, seen.capture())
                .map((row, context) -> new Past(row.getBoolean(1), row.getObject(2, Long.class)))
                .findOne()
                .orElse(new Past(false, null)));
    }
}
