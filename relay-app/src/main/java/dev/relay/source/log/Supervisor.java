package dev.relay.source.log;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.staging.Presence;
import dev.relay.staging.SubscriptionRecord;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a subscription in its fast mode while this process runs, and restarts it after errors. It needs only staging,
 * so a primary that hangs cannot delay it. {@code relay.supervise_subscription} has the rules.
 */
final class Supervisor {
    private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

    /** Well inside the second for which {@link Durability} holds a new apply worker at login. */
    private static final Duration PERIOD = Duration.ofMillis(250);

    /** For a staging that is not set up yet, or whose release has no fast mode. */
    private static final Duration IDLE_PERIOD = Duration.ofSeconds(2);

    private final Database staging;
    private final Presence presence;
    private final SubscriptionRecord subscription;
    private final Interval warning = new Interval(Duration.ofMinutes(1));
    private @Nullable Long lease;
    private volatile boolean stopped;

    Supervisor(String pipeline, Database staging, Presence presence) {
        this.staging = staging;
        this.presence = presence;
        this.subscription = new SubscriptionRecord(staging, pipeline);
    }

    void start() {
        Threads.start(subscription.pipeline() + "-supervisor", () -> {
            while (!stopped) {
                Waits.sleep(step());
            }
        });
    }

    /** Returns the pause before the next step. */
    private synchronized Duration step() {
        try {
            if (lease == null) {
                if (stopped
                        || !subscription.isAvailable()
                        || Durability.of(staging).waitsForDisk()) {
                    return IDLE_PERIOD;
                }
                lease = subscription.join(presence);
            }
            if (!stopped && !subscription.supervise(lease)) {
                lease = null;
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
                    subscription.leave(presence, lease);
                }
            } catch (Failure failure) {
                LOG.warn(
                        "{}: the subscription may be left unable to restart by itself until relay run or relay setup: {}",
                        subscription.pipeline(),
                        failure.text());
            }
        }
    }
}
