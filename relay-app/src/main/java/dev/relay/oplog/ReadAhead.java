package dev.relay.oplog;

import dev.relay.failure.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.apache.commons.io.function.Uncheck;

/** Reads the next batch of entries on a second thread while the caller translates this one. */
final class ReadAhead implements AutoCloseable {
    /** Small, because whatever waits here is copied by each garbage collection. */
    private static final int BATCH_BYTES = 32 << 10;

    private final ExecutorService thread = Executors.newSingleThreadExecutor(Threads.named("oplog-reader"));

    private final EntryReader reader;

    ReadAhead(EntryReader reader) {
        this.reader = reader;
    }

    /** If reading fails, the entries before the failure are handled first. */
    void forEach(Consumer<Entry> handler) throws IOException {
        List<Entry> batch = List.of();
        for (boolean more = true; more; ) {
            List<Entry> ahead = new ArrayList<>();
            CompletableFuture<Boolean> reading =
                    CompletableFuture.supplyAsync(() -> Uncheck.apply(this::fill, ahead), thread);
            batch.forEach(handler);
            try {
                more = Threads.join(reading);
            } catch (RuntimeException failed) {
                ahead.forEach(handler);
                if (failed instanceof UncheckedIOException unreadable) {
                    throw Objects.requireNonNull(unreadable.getCause());
                }
                throw failed;
            }
            batch = ahead;
        }
        batch.forEach(handler);
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }

    /** Returns false at the end of the input. */
    private boolean fill(List<Entry> entries) throws IOException {
        for (int bytes = 0; bytes < BATCH_BYTES; ) {
            Entry entry = reader.next();
            if (entry == null) {
                return false;
            }
            entries.add(entry);
            bytes += entry.bytes();
        }
        return true;
    }
}
