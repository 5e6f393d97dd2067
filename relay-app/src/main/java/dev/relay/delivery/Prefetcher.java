package dev.relay.delivery;

import dev.relay.failure.Crash;
import dev.relay.failure.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets the next batch be read, and the last one deleted, while the current one is being sent. One thread calls it. */
final class Prefetcher implements AutoCloseable {
    private final ExecutorService threads;
    private @Nullable CompletableFuture<BatchMaker.Batch> reading;
    private @Nullable CompletableFuture<Void> recording;
    private BatchMaker.@Nullable Batch rest;

    Prefetcher(String pipeline) {
        this.threads = Executors.newCachedThreadPool(Threads.named(pipeline + "-staging"));
    }

    /** The batch that was read ahead, or one read now. If more are waiting, the one after it starts to be read. */
    BatchMaker.Batch next(Supplier<BatchMaker.Batch> read) {
        BatchMaker.Batch unfinished = rest;
        if (unfinished != null) {
            rest = null;
            return unfinished;
        }
        CompletableFuture<BatchMaker.Batch> ahead = reading;
        reading = null;
        BatchMaker.Batch batch = ahead == null ? read.get() : ahead.join();
        if (batch.readAhead()) {
            reading = CompletableFuture.supplyAsync(read, threads);
        }
        return batch;
    }

    /** Makes what is left of the last batch the next one. */
    void putBack(BatchMaker.Batch unfinished) {
        rest = unfinished;
    }

    /** Outcomes are recorded in order. Were a later batch deleted and an earlier one not, the earlier would be sent last. */
    void record(Runnable outcome, boolean inBackground) {
        awaitRecorded();
        if (inBackground) {
            recording = CompletableFuture.runAsync(outcome, threads);
        } else {
            outcome.run();
        }
    }

    /** Drops what was read ahead, and returns once nothing is under way. */
    void drain() {
        rest = null;
        if (reading != null) {
            reading.handle((batch, failure) -> {
                        if (failure != null) {
                            Crash.ifError(failure);
                        }
                        return true;
                    })
                    .join();
            reading = null;
        }
        awaitRecorded();
    }

    void awaitRecorded() {
        CompletableFuture<Void> last = recording;
        recording = null;
        if (last != null) {
            last.join();
        }
    }

    @Override
    public void close() {
        threads.shutdown();
    }
}
