package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;

/** Lets one command at a time change what is set up in a staging database. It is held until closed, or the process ends. */
public final class SetupLock implements AutoCloseable {

    private final Connection session;

    /** Waits for the lock. */
    public SetupLock(Database staging) {
        this(staging, "setup");
    }

    /** Waits for a lock of another name. Locks with two keys cannot meet the single keys of leases. */
    public SetupLock(Database staging, String name) {

        try {
            this.session = staging.session();
            Sql.execute(session, Sql.withLiterals("""
                    set idle_session_timeout = 0; select pg_advisory_lock(hashtext('relay'), hashtext(%s))
                    """, name));
        } catch (SQLException error) {
            throw staging.failure(error);
        }
    }

    @Override
    public void close() {
        Sql.closeQuietly(session);
    }
}
