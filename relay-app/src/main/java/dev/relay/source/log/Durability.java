package dev.relay.source.log;

import dev.relay.postgres.Database;
import java.util.Map;

/**
 * Whether staging can run a subscription in the fast mode, in which it does not wait for the disk.
 *
 * <p>Such an apply worker confirms only what has been flushed. But one that starts after it confirms all that it
 * committed, flushed or not. After an error that cannot happen, since the subscription stays disabled until a {@link
 * Supervisor} has flushed. But PostgreSQL also replaces a worker that ended without an error, as when it was terminated
 * or its parameters changed. So each new one is held at login while the supervisor notices and flushes.
 *
 * @param waitsForDisk staging would ignore the delay at login, so it has no fast mode
 */
record Durability(int loginSeconds, boolean waitsForDisk) {
    /** Earlier minor releases put their own {@code options} in place of a subscription's. */
    private static final Map<Integer, Integer> FIRST_THAT_PASS_OPTIONS = Map.of(15, 16, 16, 12, 17, 8, 18, 2);

    /** The delay also outlasts the WAL writer, which flushes a commit within three times {@code wal_writer_delay}. */
    static Durability of(Database staging) {
        return staging.one(
                "select current_setting('server_version_num')::int, setting::int from pg_settings where name = 'wal_writer_delay'",
                row -> {
                    int version = row.getInt(1);
                    boolean passes = version % 10_000 >= FIRST_THAT_PASS_OPTIONS.getOrDefault(version / 10_000, 0);
                    return new Durability(3 * row.getInt(2) / 1000 + 1, !passes);
                });
    }

    /** For the connection's {@code options}. */
    String option() {
        return "-c post_auth_delay=" + loginSeconds;
    }
}
