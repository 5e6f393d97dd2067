package dev.relay.staging;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Stage;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Shows {@code relay status} what one thread is stuck on, for as long as it is and its process lives. If staging takes
 * no row, as when it is full or read-only, an advisory lock stands in for it, since that needs no write.
 */
public final class ProblemReporter implements Consumer<Optional<Failure>> {
    private final Database staging;
    private final Heartbeat heartbeat;
    private final String pipeline;
    private @Nullable Long id;
    private @Nullable String lock;

    public ProblemReporter(Database staging, Heartbeat heartbeat, String pipeline) {
        this.staging = staging;
        this.heartbeat = heartbeat;
        this.pipeline = pipeline;
    }

    @Override
    public void accept(Optional<Failure> failure) {
        Long previous = id;
        String previousLock = lock;
        id = null;
        lock = null;
        try {
            failure.ifPresent(this::post);
        } catch (Failure refused) {
            // If staging is down this does nothing, and status meets that failure itself.
            lock = lockClass(pipeline) + ", " + (refused.isDiskFull() ? 1 : 0);
            heartbeat.tell("select pg_advisory_lock_shared(" + lock + ")");
        }
        if (previous != null) {
            heartbeat.release(previous);
        }
        if (previousLock != null) {
            heartbeat.tell("select pg_advisory_unlock_shared(" + previousLock + ")");
        }
    }

    private static String lockClass(String pipeline) {
        return "hashtext(" + Sql.literal("relay problem " + pipeline) + ")";
    }

    private void post(Failure failure) {
        long held = heartbeat.hold();
        id = held;
        staging.update("""
                with stale as (delete from relay.problems where not relay.is_alive(id))
                insert into relay.problems (id, pipeline, process, stage, problem) values (?, ?, ?, ?, ?)
                """, held, pipeline, heartbeat.process(), failure.stage().id(), failure.text());
        // It may be over before any status has seen it.
        BestEffort.run(() -> new Incidents(staging, pipeline)
                .open(new Incidents.Problem(failure.stage(), failure.text()), Duration.ZERO));
    }

    /** What the pipeline's live processes are stuck on, each with its stage. */
    public static Map<String, Stage> reported(Database staging, String pipeline) {
        return staging.query(handle -> handle.select("""
                        select stage, 'worker ' || string_agg(distinct process, ', ') || ': ' || problem from relay.problems
                        where pipeline = ? and relay.is_alive(id) group by stage, problem
                        union
                        select ?, 'relay run is failing, and cannot record why in staging, ' || case objid
                                  when 1 then 'whose disk is full. Add space, or let the queues drain: capture then resumes by itself.'
                                  else 'which refuses the write. Its log has the cause.' end
                        from pg_locks
                        where locktype = 'advisory' and objsubid = 2 and classid = %s::oid
                          and database = (select oid from pg_database where datname = current_database())
                        order by 2
                        """.formatted(lockClass(pipeline)), pipeline, Stage.STAGING.id())
                .reduceResultSet(new LinkedHashMap<String, Stage>(), (problems, row, context) -> {
                    problems.put(row.getString(2), new Stage(row.getString(1)));
                    return problems;
                }));
    }
}
