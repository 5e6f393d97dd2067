package dev.relay.sink.http;

import dev.relay.failure.Failure;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What this process has learnt of one sink's receiver. All its workers share that, and it outlasts their failures. */
final class ReceiverState {
    private static final Map<List<Object>, ReceiverState> ALL = new ConcurrentHashMap<>();

    /** A mistaken Retry-After must not stop the sink for good. */
    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    /** The receiver has asked for no request before this time. */
    record Pause(long until, Failure reason) {}

    private final long start = System.nanoTime();
    private final Refusals refusals = new Refusals();
    private volatile @Nullable Pause pause;

    static ReceiverState of(String capture, HttpSinkConfig config) {
        return ALL.computeIfAbsent(List.of(capture, config), key -> new ReceiverState());
    }

    /** The clock of its {@link Refusals} and pauses, in nanoseconds. */
    long now() {
        return System.nanoTime() - start;
    }

    Refusals refusals() {
        return refusals;
    }

    synchronized void pauseFor(Duration asked, Failure reason) {
        long until = now() + (asked.compareTo(LONGEST_PAUSE) > 0 ? LONGEST_PAUSE : asked).toNanos();
        if (pause == null || until > pause.until) {
            pause = new Pause(
                    until, Failure.unavailable(reason.text() + " Relay waits as long as its Retry-After asks."));
        }
    }

    /** Null unless one is still running. */
    @Nullable
    Pause pause() {
        Pause last = pause;
        return last != null && last.until > now() ? last : null;
    }
}
