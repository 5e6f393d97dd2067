package dev.relay.source.log;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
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
 * Decides whether a promotion has cost a log any rows. A subscription resumes where its last transaction ended,
 * whatever the timeline. So nothing is lost if that is at or before the fork, and the slot was there before the fork
 * too.
 */
record LogFailover(Database primary, Database staging) {
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    /**
     * What the primary shows of the slot's past.
     *
     * @param inherited it is the old primary's slot, or a copy of it
     * @param start where its reader has resumed; null if it has none, or Relay's role may not see it
     */
    private record Past(boolean inherited, @Nullable Long start) {}

    /** Records the verdict. While there can be none yet, the result is still on the old timeline. */
    Registration follow(Registration seen) {
        Server server = seen.requireSamePrimary(primary);
        String timeline = seen.primaryTimeline();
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
        // A role that may only read cannot write this, but can still reach a verdict.
        BestEffort.run(() -> new DeliveryProgress(staging).cutAt(seen, fork.lsn()));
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
                Waits.until(STOP_TIMEOUT, () -> !subscription.position().running());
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
        // The position is read first. If the slot is still unread after that, the position was reached on the old
        // timeline.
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

        long staged = Math.max(resumed == null ? 0 : resumed, seen.primaryLsn());
        boolean late =
                slot != null && !slot.lost() && !past.inherited() && slot.confirmedLsn() > Math.min(staged, fork.lsn());
        List<String> gaps = new ArrayList<>(fork.gaps(seen.capture(), slot, resumed, unread, late));
        if (gaps.isEmpty() && !streaming && (resumed == null || enabled)) {
            // The subscription may yet take more from the old primary. Its connection to the new one will tell.
            return seen;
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
        String sql = """
                        select (to_jsonb(s) -> 'synced')::boolean or restart_lsn - '0/0' <= ? and (? or (to_jsonb(s) -> 'failover')::boolean),
                               (select substring(query from ' LOGICAL (\\w+/\\w+)')::pg_lsn - '0/0' from pg_stat_activity where pid = active_pid)::int8
                        from pg_replication_slots s where slot_name = ?
                        """;
        return primary.find(sql, Past.class, fork.lsn(), server.version() == 15, seen.capture())
                .orElse(new Past(false, null));
    }
}
