package dev.relay.source.log;

import dev.relay.postgres.Database;
import java.util.Map;

/**
 * Keeps the subscription from confirming rows that a crash of staging could still undo.
 *
 * <p>An apply worker that does not wait for the disk confirms only what has been flushed. But one that starts after
 * another has failed confirms all that the other committed, flushed or not. So each is held at login until the WAL
 * writer has flushed. Where that cannot be arranged, each commit waits for the disk.
 *
 * @param loginSeconds 0 if staging would ignore it
 */
record Durability(int loginSeconds) {
    /** Earlier minor releases put their own {@code options} in place of a subscription's. */
    private static final Map<Integer, Integer> FIRST_THAT_PASS_OPTIONS = Map.of(15, 16, 16, 12, 17, 8, 18, 2);

    /** An asynchronous commit is flushed within three times {@code wal_writer_delay}. */
    static Durability of(Database staging) {
        return staging.query(handle -> handle.select(
                        "select current_setting('server_version_num')::int, setting::int from pg_settings where name = 'wal_writer_delay'")
                .map((row, context) -> {
                    int version = row.getInt(1);
                    boolean passes = version % 10_000 >= FIRST_THAT_PASS_OPTIONS.getOrDefault(version / 10_000, 0);
                    return new Durability(passes ? 3 * row.getInt(2) / 1000 + 1 : 0);
                })
                .one());
    }

    boolean waitsForDisk() {
        return loginSeconds == 0;
    }

    /** For the connection's {@code options}. */
    String option() {
        return "-c post_auth_delay=" + loginSeconds;
    }

    /** For the subscription's parameters. */
    String parameter() {
        return "synchronous_commit = " + (waitsForDisk() ? "local" : "off");
    }
}
