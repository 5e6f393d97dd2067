package dev.relay.oplog;

import dev.relay.failure.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;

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
        EntryBatch batch = new EntryBatch();
        for (boolean more = true; more; ) {
            EntryBatch ahead = new EntryBatch();
            Future<Boolean> reading = thread.submit(ahead::fill);
            batch.entries.forEach(handler);
            try {
                more = reading.get();
            } catch (ExecutionException failed) {
                ahead.entries.forEach(handler);
                rethrow(failed);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("interrupted");
            }
            batch = ahead;
        }
        batch.entries.forEach(handler);
    }

    private static void rethrow(ExecutionException failed) throws IOException {
        if (failed.getCause() instanceof IOException io) {
            throw io;
        }
        throw failed.getCause() instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(failed);
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }

    private final class EntryBatch {
        private final List<Entry> entries = new ArrayList<>();

        /** Returns false at the end of the input. */
        boolean fill() throws IOException {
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
}
