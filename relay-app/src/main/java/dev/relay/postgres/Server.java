package dev.relay.postgres;

import dev.relay.failure.Failure;

/**
 * What a PostgreSQL server says of itself.
 *
 * @param identity its cluster and database
 * @param timeline changes with a failover or a point-in-time restore
 */
public record Server(int version, String identity, String timeline, boolean standby) {
    private static final int OLDEST_VERSION = 15;

    public static final String IDENTITY =
            "(select system_identifier from pg_control_system()) || '/' || (select oid from pg_database where datname = current_database())";

    /** Tells a database from any other for as long as its server runs, even from a copy of its files. */
    public static final String RUNNING_IDENTITY =
            "select extract(epoch from pg_postmaster_start_time()) || '/' || current_database()";

    public static Server of(Database database) {
        return database.one("""
                select current_setting('server_version_num')::int / 10000, %s,
                       case when pg_is_in_recovery() then '' else left(pg_walfile_name(pg_current_wal_lsn()), 8) end, pg_is_in_recovery()
                """.formatted(IDENTITY), Server.class);
    }

    public String identityAndTimeline() {
        return identity + "/" + timeline;
    }

    /** Refuses a server that Relay cannot work on. */
    public static Server usable(Database database) {
        Server server = of(database);
        if (server.version() < OLDEST_VERSION) {
            throw Failure.needsPerson(database + " runs PostgreSQL " + server.version() + ". Upgrade it to "
                    + OLDEST_VERSION + " or later.");
        }
        if (server.standby()) {
            throw Failure.needsPerson(database + " is a standby. Give the address of its primary.");
        }
        return server;
    }

    /** Whether the database of that identity is in the same cluster, so that they share their WAL and their backups. */
    public boolean sharesClusterWith(String other) {
        return identity.startsWith(other.substring(0, other.indexOf('/') + 1));
    }
}
