package dev.relay.source.log;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import dev.relay.staging.SubscriptionRecord.Supervision;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a subscription in its fast mode while this process runs, and restarts it after errors. While the subscription
 * runs it needs only staging, so a primary that hangs cannot delay it. {@code relay.supervise_subscription} has the rules.
 */
final class Supervisor {
    private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

    /** Well inside the second for which {@link Durability} holds a new apply worker at login. */
    private static final Duration PERIOD = Duration.ofMillis(250);

    /** For a staging that is not set up yet, or whose release has no fast mode. */
    private static final Duration IDLE_PERIOD = Duration.ofSeconds(2);

    /** How long a restart waits for an answer from the primary. A failover takes less, so after that only this process may be cut off. */
    private static final Duration LONGEST_HOLD = Duration.ofSeconds(60);

    private final Database staging;
    private final LogFailover failover;
    private final Interval hold = new Interval(LONGEST_HOLD);
    private final Interval primaryLook = new Interval(Duration.ofSeconds(1));
    private final Heartbeat heartbeat;
    private final SubscriptionRecord subscription;
    private final Interval warning = new Interval(Duration.ofMinutes(1));
    private @Nullable Long lease;
    private boolean failed;
    private volatile boolean stopped;

    Supervisor(String pipeline, Database primary, Database staging, Heartbeat heartbeat) {
        this.failover = new LogFailover(primary, staging);
        this.staging = staging;
        this.heartbeat = heartbeat;
        this.subscription = new SubscriptionRecord(staging, pipeline);
    }

    void start() {
        Threads.start(subscription.pipeline() + "-supervisor", () -> {
            hold.restart();
            while (!stopped) {
                Waits.sleep(step(failed && mayRestart()));
            }
        });
    }

    /** A subscription that is ahead of a promoted standby must be taken back before it connects there. */
    private boolean mayRestart() {
        return primaryLook.due()
                && (BestEffort.get(() -> failover.follow(new Registry(staging).reread(subscription.pipeline())))
                                .isPresent()
                        || hold.due());
    }

    /** Returns the pause before the next step. */
    private synchronized Duration step(boolean mayRestart) {
        try {
            if (lease == null) {
                if (stopped
                        || !subscription.isAvailable()
                        || Durability.of(staging).waitsForDisk()) {
                    return IDLE_PERIOD;
                }
                lease = heartbeat.hold();
            }
            Supervision found = stopped ? Supervision.FINE : subscription.supervise(lease, mayRestart);
            lease = found == Supervision.LEASE_LOST ? null : lease;
            failed = found == Supervision.FAILED;
            if (!failed) {
                hold.restart();
            }
        } catch (Failure failure) {
            // The workers report an outage of staging.
            if (failure.kind() != Failure.Kind.UNAVAILABLE && warning.due()) {
                LOG.warn("{}: cannot supervise the subscription: {}", subscription.pipeline(), failure.text());
            }
        }
        return PERIOD;
    }

    /** If this is the last process, the subscription is left waiting for the disk and restarting by itself. */
    void stop() {
        stopped = true;
        synchronized (this) {
            try {
                if (lease != null) {
                    subscription.leave(heartbeat, lease);
                }
            } catch (Failure failure) {
                throw failure.about(
                        "the subscription may be left unable to restart by itself until relay run or relay setup");
            }
        }
    }
}
