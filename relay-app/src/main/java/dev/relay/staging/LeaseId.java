package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import org.jspecify.annotations.Nullable;

/**
 * A worker's id, which it may keep from one {@link Lease} to the next. An id is used again only while its lock has
 * never been let go, so no other worker can be about to dismiss it. One thread at a time.
 */
public final class LeaseId {
    private final Database staging;
    private final Presence presence;
    private @Nullable Long id;

    public LeaseId(Database staging, Presence presence) {
        this.staging = staging;
        this.presence = presence;
    }

    String process() {
        return presence.process();
    }

    /** The same as before, unless that was released or has expired. */
    long get() {
        if (id == null
                || !staging.jdbc(connection -> Sql.value(connection, "select relay.is_alive(" + id + ")"))
                        .equals("t")) {
            id = presence.hold();
        }
        return id;
    }

    /** Lanes that the id still has move once another worker has fenced it. */
    public void release() {
        if (id != null) {
            presence.release(id);
        }
        id = null;
    }
}
