package dev.relay.staging;

import dev.relay.postgres.Database;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A worker's id, which it may keep from one {@link Lease} to the next. An id is used again only while its lock has
 * never been let go, so no other worker can be about to dismiss it. Any thread may release it.
 */
public final class LeaseId {
    private final Database staging;
    private final Heartbeat heartbeat;
    private final AtomicReference<@Nullable Long> id = new AtomicReference<>();

    public LeaseId(Database staging, Heartbeat heartbeat) {
        this.staging = staging;
        this.heartbeat = heartbeat;
    }

    String process() {
        return heartbeat.process();
    }

    /** The same as before, unless that was released or has expired. */
    long get() {
        Long held = id.get();
        if (held == null || !staging.holds("relay.is_alive(" + held + ")")) {
            held = heartbeat.hold();
            id.set(held);
        }
        return held;
    }

    /** Ends the lease. Another worker fences this id, and then takes any lanes that it still has. */
    public void release() {
        Long held = id.getAndSet(null);
        if (held != null) {
            heartbeat.release(held);
        }
    }
}
