package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import java.time.Duration;

/**
 * Numbers a worker's requests to a server that cannot be fenced. Staging gives out numbers only while the lease is
 * alive, so all of a successor's are higher, and the server can tell a request that comes late. They follow the clock
 * where they can, so that they keep rising after staging is restored or the pipeline is set up anew. One thread.
 */
public final class SendPermit {
    /** No number is given out for longer than this after the lease has ended. */
    public static final Duration LIFE = Duration.ofMillis(250);

    /** The clock counts microseconds, so so many numbers are a millisecond's worth. */
    private static final int NUMBERS = 1000;

    private final Database staging;
    private final String pipeline;
    private final String sink;
    private final long worker;
    private long next;
    private long end;
    private long asked;

    public SendPermit(Database staging, String pipeline, String sink, long worker) {
        this.staging = staging;
        this.pipeline = pipeline;
        this.sink = sink;
        this.worker = worker;
    }

    /** Makes the next number higher than all that any worker of the sink has had so far. */
    public void expire() {
        next = end;
    }

    /** Throws a {@link Failure} if the lease has ended. */
    public long next() {
        if (next == end || System.nanoTime() - asked > LIFE.toNanos()) {
            expire();
            asked = System.nanoTime();
            // A crash that loses this commit lasts longer than the numbers that it gave out.
            end = staging.find("""
                            update relay.sinks
                            set last_request = greatest(last_request, (extract(epoch from clock_timestamp()) * 1e6)::int8) + ?
                            where pipeline = ? and name = ? and relay.is_alive(?)
                            returning last_request, set_config('synchronous_commit', 'off', true)
                            """, long.class, NUMBERS, pipeline, sink, worker)
                    .orElseThrow(
                            () -> Failure.unavailable("this worker's lease has ended, so another sends its events."));
            next = end - NUMBERS;
        }
        return ++next;
    }
}
