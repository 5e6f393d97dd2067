package dev.relay.staging;

import dev.relay.postgres.Database;
import org.jspecify.annotations.Nullable;

/**
 * A worker's id, which it may keep from one {@link Lease} to the next. An id is used again only while its lock has
 * never been let go, so no other worker can be about to dismiss it. One thread at a time.
 */
public final class LeaseId {
    private final Database staging;
    private final Heartbeat heartbeat;
    private @Nullable Long id;

    public LeaseId(Database staging, Heartbeat heartbeat) {
        this.staging = staging;
        this.heartbeat = heartbeat;
    }

    String process() {
        return heartbeat.process();
    }

    /** The same as before, unless that was released or has expired. */
    long get() {
        if (id == null || !staging.holds("relay.is_alive(" + id + ")")) {
            id = heartbeat.hold();
        }
        return id;
    }

    /** Ends the lease. Another worker fences this id, and then takes any lanes that it still has. */
    public void release() {
        if (id != null) {
            heartbeat.release(id);
        }
        id = null;
    }
}
