package dev.relay.http;

import dev.relay.failure.Crash;
import dev.relay.failure.Threads;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Caches the result of a read from servers. However many requests come, the read runs only on demand, never
 * concurrently, and at most once a second. Thread-safe.
 */
final class CachedRead<T> {
    private static final Duration MAX_AGE = Duration.ofSeconds(1);

    /** A result, and the {@code nanoTime} at which it came. */
    record Taken<T>(T value, long at) {
        Duration age() {
            return Duration.ofNanos(System.nanoTime() - at);
        }
    }

    private final Supplier<T> read;
    private @Nullable CompletableFuture<T> current;
    private volatile long finishedAt;
    private volatile @Nullable Taken<T> last;

    CachedRead(Supplier<T> read) {
        this.read = read;
    }

    /** Waits for as long as the servers' own timeouts. Throws what the read threw, wrapped. */
    T fresh() {
        return refresh().join();
    }

    /** Empty if the read fails or takes longer. It goes on all the same, and {@link #last} gets its result. */
    Optional<T> within(Duration timeout) {
        return refresh()
                .thenApply(Optional::of)
                .exceptionally(failed -> Optional.empty())
                .completeOnTimeout(Optional.empty(), timeout.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    Optional<Taken<T>> last() {
        return Optional.ofNullable(last);
    }

    private synchronized CompletableFuture<T> refresh() {
        if (current == null || (current.isDone() && System.nanoTime() - finishedAt > MAX_AGE.toNanos())) {
            current = Threads.supply("reading", this::take).whenComplete((value, thrown) -> Crash.ifError(thrown));
        }
        return current;
    }

    private T take() {
        try {
            T value = read.get();
            last = new Taken<>(value, System.nanoTime());
            return value;
        } finally {
            finishedAt = System.nanoTime();
        }
    }
}
