package dev.relay.staging;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.HandleCallback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Moves a pipeline's record to the timeline that a promotion has begun, on staging or on the primary. */
public record Failovers(Database staging) {
    private static final Logger LOG = LoggerFactory.getLogger(Failovers.class);

    /** The record on staging's new timeline, if the promotion is proved to have lost nothing. Otherwise it is unchanged. */
    public Registration followStaging(Registration seen, Server now) {
        if (now.standby()) {
            throw Failure.unavailable(staging + " is a standby. Promote it, or give the address of its primary.");
        }
        String recorded = seen.identity().stagingIdentity();
        if (recorded.equals(now.identityAndTimeline())
                || !recorded.startsWith(now.identity() + "/")
                || !(comparesItsPosition(
                                seen.definition().sourceType(),
                                now,
                                seen.identity().primaryIdentity())
                        || tookOverCleanly(recorded.substring(recorded.lastIndexOf('/') + 1)))) {
            return seen;
        }
        Registration moved = seen.on(seen.primaryTimeline(), now.identityAndTimeline(), seen.gap());
        return record(
                seen,
                moved,
                "following staging's promotion",
                handle -> handle.execute("""
                update relay.pipelines set staging_identity = ? where name = ? and staging_identity = ?
                """, now.identityAndTimeline(), seen.name(), recorded) > 0);
    }

    /**
     * A {@code tables} source stores each position before it confirms it, so a slot that is ahead shows any loss. A
     * subscription confirms positions that it does not store, and so does capture from staging's own cluster.
     */
    public static boolean comparesItsPosition(String sourceType, Server staging, String primaryIdentity) {
        return List.of("tables", "documents").contains(sourceType) && !staging.sharesClusterWith(primaryIdentity);
    }

    private boolean tookOverCleanly(String timeline) {
        return new Migrations(staging).isCurrent()
                && staging.one("select relay.took_over_cleanly(?)", boolean.class, timeline);
    }

    /**
     * The record on the primary's new timeline.
     *
     * @param gaps why the failover may have lost something
     * @param alongside runs in the same transaction, and only in the process that records the failover
     */
    public Registration followPrimary(Registration seen, String timeline, List<String> gaps, Runnable alongside) {
        String gap = gaps.isEmpty() ? null : String.join(", and ", gaps);
        Registration moved =
                seen.on(timeline, seen.identity().stagingIdentity(), seen.gap() == null ? gap : seen.gap());
        return record(seen, moved, "following the primary's promotion", handle -> {
            int changed = handle.execute("""
                    update relay.pipelines set primary_timeline = ?, gap = nullif(concat_ws(', and ', gap, ?::text), '')
                    where name = ? and primary_timeline = ? and revision = ?
                    """, timeline, gap, seen.name(), seen.primaryTimeline(), seen.revision());
            if (changed > 0) {
                alongside.run();
            }
            return changed > 0;
        });
    }

    /** If another process recorded a verdict first, that one is returned. A read-only role gets its own, unrecorded. */
    private Registration record(
            Registration seen, Registration moved, String news, HandleCallback<Boolean, SQLException> update) {
        Optional<Boolean> recorded = BestEffort.get(() -> staging.inTransaction(update));
        if (recorded.orElse(false)) {
            LOG.info("{}: {}", seen.name(), news);
        }
        return recorded.isPresent() ? new Registry(staging).reread(seen.name()) : moved;
    }
}
