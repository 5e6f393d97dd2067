package dev.relay.sink.kafka;

import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Ends a write that waits for a topic which has been deleted. The producer would retry for half a minute, and its open
 * transaction would hold back the consumers of every other topic in the batch. The worker's next session fences this
 * one, which aborts the transaction, and finds the topic missing before it sends.
 */
final class DeletionWatch implements AutoCloseable {
    private static final long PERIOD_MILLIS = 700;

    private final KafkaAdmin admin;
    private final Runnable endWrite;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(Threads.named("topics"));
    private volatile Set<String> writing = Set.of();
    private volatile @Nullable String deleted;
    private Set<String> seen = Set.of();

    @SuppressWarnings("FutureReturnValueIgnored") // It runs until the timer is shut down.
    DeletionWatch(KafkaAdmin admin, Runnable endWrite) {
        this.admin = admin;
        this.endWrite = endWrite;
        timer.scheduleWithFixedDelay(this::look, PERIOD_MILLIS, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Runs a write to these topics. Each write brings a set of its own. */
    <T> T during(Set<String> topics, Supplier<T> write) {
        writing = topics;
        try {
            return write.get();
        } catch (RuntimeException failed) {
            String topic = deleted;
            throw topic == null
                    ? failed
                    : Failure.unavailable(
                            "the topic " + topic
                                    + " was deleted during a write. The batch is sent again, and that topic's rows wait for it.");
        } finally {
            writing = Set.of();
        }
    }

    /** Asks only about a write that has lasted a whole period, so a healthy sink makes no request. */
    @SuppressWarnings("ReferenceEquality") // The same set means the same write.
    private void look() {
        Set<String> topics = writing;
        boolean slow = topics == seen && !topics.isEmpty();
        seen = topics;
        try {
            if (slow) {
                admin.describe(topics).forEach((name, topic) -> {
                    if (topic.isMissing() && deleted == null) {
                        deleted = name;
                        endWrite.run();
                    }
                });
            }
        } catch (Failure outage) {
            // The write reports that itself.
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
