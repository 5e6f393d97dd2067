package dev.relay.delivery;

import dev.relay.event.PendingEvent;
import dev.relay.failure.Interval;
import dev.relay.staging.QueueTable;
import java.time.Duration;
import java.util.Optional;

/**
 * Times some of a worker's batches from staging to its sink. Events do not carry the time at which they were
 * staged, since every row would pay for it, so staging is asked, by its own clock. One thread.
 */
final class Stopwatch {
    static final Runnable UNTIMED = () -> {};

    private final Route route;
    private final QueueTable queue;
    private final Interval sample = new Interval(Duration.ofMillis(100));

    Stopwatch(Route route, QueueTable queue) {
        this.route = route;
        this.queue = queue;
    }

    /** Call it before the send, when a failure repeats nothing. Run the result once the sink has the event. */
    Runnable start(PendingEvent oldest) {
        if (!route.meter().wantsLatency() || !sample.due()) {
            return UNTIMED;
        }
        Optional<Duration> waited = queue.age(route.staging(), oldest.seq());
        long start = System.nanoTime();
        return () -> waited.ifPresent(age -> route.meter().delivered(age.plusNanos(System.nanoTime() - start)));
    }
}
