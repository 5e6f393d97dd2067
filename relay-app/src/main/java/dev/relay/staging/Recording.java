package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.SQLException;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;

/**
 * Has staging record a log's live events for {@link NewestEvents}, from a recovery or the start of a backfill until the
 * backfill ends. The recording goes on while no process runs, so a backfill that is killed misses no event.
 */
public record Recording(Database staging, String pipeline) {
    private static final String AFTER_RECOVERY = "";

    /** Recording slows replication, so it ends by itself if no backfill has made use of it for so long. */
    private static final String ABANDONED = "used_at < now() - interval '1 day'";

    /** Call while no subscription runs, so that each event from here on is newer than every row that was missed. */
    public void restartAfterGap(Registration registration) {
        change(handle -> {
            handle.execute("delete from relay.recordings where pipeline = ?", pipeline);
            forgetEventsIfUnused(handle);
            handle.execute("""
                    insert into relay.subscriptions (pipeline, recovered_seq)
                    values (?, coalesce(pg_sequence_last_value(to_regclass(?)), 0))
                    on conflict (pipeline) do update set recovered_seq = excluded.recovered_seq
                    """, pipeline, registration.queue().sequence());
            keep(AFTER_RECOVERY);
            return switchTrigger(handle);
        });
    }

    /** For a queue that the recovery has made anew. */
    public void includeNewQueue() {
        change(this::switchTrigger);
    }

    /** SQL that is true from a recovery until a backfill has ended. */
    static String followsGap(String pipeline) {
        return "exists (select from relay.recordings where pipeline = %s and request = %s)"
                .formatted(Sql.literal(pipeline), Sql.literal(AFTER_RECOVERY));
    }

    /** Returns false if the recording for this request was already on. */
    public boolean begin(Registration registration, String request) {
        boolean isNew = change(handle -> {
            forgetEventsIfUnused(handle);
            boolean added = keep(request);
            switchTrigger(handle);
            return added;
        });
        if (isNew && registration.gap() == null) {
            // Queued live events, whose relay_replay is NULL, also come before the backfill's rows, so they count too.
            staging.execute("""
                    insert into relay.recorded_events select %1$s, row_to_json(relay_event.*) from %2$s relay_event
                    where relay_replay is null
                      and relay_seq > coalesce((select recovered_seq from relay.subscriptions where pipeline = %1$s), 0)
                    """.formatted(Sql.literal(pipeline), registration.queueSql()));
        }
        return isNew;
    }

    /** Notes that a request still needs the recording. Returns true if the request was not listed before. */
    public boolean keep(String request) {
        return staging.one("""
                insert into relay.recordings (pipeline, request) values (?, ?)
                        on conflict (pipeline, request) do update set used_at = now() returning xmax = 0
                        """, boolean.class, pipeline, request);
    }

    /** The recording goes on if another backfill needs it. */
    public void end(String request) {
        release("request in (%s, %s)".formatted(Sql.literal(request), Sql.literal(AFTER_RECOVERY)));
    }

    public void endIfAbandoned() {
        if (staging.exists("select from relay.recordings where pipeline = ? and " + ABANDONED, pipeline)) {
            release(ABANDONED);
        }
    }

    private void release(String condition) {
        change(handle -> {
            handle.execute("delete from relay.recordings where pipeline = ? and " + condition, pipeline);
            return switchTrigger(handle);
        });
        // Switching locks the queue, so this slower part has a transaction of its own.
        change(this::forgetEventsIfUnused);
    }

    private boolean switchTrigger(Handle handle) {
        handle.execute("select relay.switch_recording(?)", pipeline);
        return true;
    }

    private boolean forgetEventsIfUnused(Handle handle) {
        for (String table : List.of("relay.recorded_events", "relay.newest_events")) {
            handle.execute("""
                    delete from %s where pipeline = ? and not exists (select from relay.recordings where pipeline = ?)
                    """.formatted(table), pipeline, pipeline);
        }
        return true;
    }

    private boolean change(HandleCallback<Boolean, SQLException> work) {
        return staging.retryOnContention(() -> staging.inTransaction(handle -> {
            lock();
            return work.withHandle(handle);
        }));
    }

    /** Lets one transaction at a time use the recording. It comes before any lock on the queue. */
    public void lock() {
        staging.update("select pg_advisory_xact_lock(hashtext('relay backfill'), hashtext(?))", pipeline);
    }
}
