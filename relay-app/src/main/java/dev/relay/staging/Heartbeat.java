package dev.relay.staging;

import dev.relay.failure.Crash;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * This process's heartbeat: one session on staging that holds an advisory lock for each lease. The locks go at once
 * when the process dies, and {@link #EXPIRY} after it freezes or is cut off. Thread-safe.
 */
public final class Heartbeat implements AutoCloseable {
    private static final Duration EXPIRY = Duration.ofSeconds(20);
    private static final Duration HEARTBEAT = Duration.ofSeconds(3);

    private final Database staging;
    private final String process;
    private final SecureRandom ids = new SecureRandom();
    private final ScheduledExecutorService heart =
            Executors.newSingleThreadScheduledExecutor(Threads.named("heartbeat"));
    private final Future<?> beating;
    private @Nullable Connection session;

    /** {@code process} is this process's name in {@code relay status}. */
    public Heartbeat(Database staging, String process) {
        this.staging = staging;
        this.process = process;
        this.beating = heart.scheduleWithFixedDelay(this::beat, 0, HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** The scheduler would stop for good, and silently, if this threw. */
    private void beat() {
        try {
            tell("select");
        } catch (RuntimeException | Error thrown) {
            Crash.ifError(thrown);
            hangUp();
        }
    }

    String process() {
        return process;
    }

    /** A new id, for which {@code relay.is_alive} is true until it is released or the session ends. */
    public synchronized long hold() {
        long id = ids.nextLong() >>> 1;
        // A session that has died unnoticed is replaced here rather than reported.
        tell("select");
        try {
            if (session == null) {
                session = staging.session();
                // A standby grants advisory locks too, where no other process sees them.
                if (Sql.value(session, "select pg_is_in_recovery()").equals("t")) {
                    throw new SQLException("it is a standby", "25006");
                }
                Sql.execute(session, "set idle_session_timeout = " + EXPIRY.toMillis());
            }
            Sql.execute(session, "select pg_advisory_lock(" + id + ")");
            return id;
        } catch (SQLException error) {
            hangUp();
            throw staging.failure(error);
        }
    }

    void release(long id) {
        tell("select pg_advisory_unlock(" + id + ")");
    }

    /** A failure ends the session, and every lease with it. Workers notice at their next batch, and say so. */
    synchronized void tell(String sql) {
        if (session != null) {
            try {
                Sql.execute(session, sql);
            } catch (SQLException lost) {
                hangUp();
            }
        }
    }

    private synchronized void hangUp() {
        if (session != null) {
            Sql.closeQuietly(session);
        }
        session = null;
    }

    @Override
    public void close() {
        beating.cancel(false);
        heart.shutdown();
        hangUp();
    }
}
