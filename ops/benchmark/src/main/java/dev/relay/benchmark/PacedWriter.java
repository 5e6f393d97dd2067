package dev.relay.benchmark;

import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Commits one row at a time on a fixed schedule, over several connections so that a slow flush does not delay it. */
final class PacedWriter {
    private static final int CONNECTIONS = 4;

    /** Leaves time to connect. */
    private final long start = System.nanoTime() + 200_000_000;

    private final int first;
    private final long nanosPerRow;
    private final AtomicInteger next;
    private final long[] committed;

    private PacedWriter(int first, int end, int rowsPerSecond) {
        this.first = first;
        this.nanosPerRow = 1_000_000_000L / rowsPerSecond;
        this.next = new AtomicInteger(first);
        this.committed = new long[end];
    }

    /** Writes rows {@code first} to {@code end - 1}. The result is the {@code nanoTime} of each commit, by number. */
    static CompletableFuture<long[]> write(Outbox outbox, int first, int end, int rowsPerSecond) {
        PacedWriter writer = new PacedWriter(first, end, rowsPerSecond);
        Runnable work = () -> Unchecked.run(() -> writer.writeOnOneConnection(outbox));
        return CompletableFuture.allOf(Stream.generate(
                                () -> CompletableFuture.runAsync(work, task -> new Thread(task).start()))
                        .limit(CONNECTIONS)
                        .toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> writer.committed);
    }

    private void writeOnOneConnection(Outbox outbox) throws SQLException {
        try (Connection connection = outbox.database.connect();
                PreparedStatement insert = connection.prepareStatement("insert into outbox " + outbox.rows("?", "?"))) {
            connection.createStatement().execute("set plan_cache_mode = force_generic_plan");
            for (int number = next.getAndIncrement(); number < committed.length; number = next.getAndIncrement()) {
                LockSupport.parkNanos(start + (number - first) * nanosPerRow - System.nanoTime());
                insert.setInt(1, number);
                insert.setInt(2, number);
                insert.executeUpdate();
                committed[number] = System.nanoTime();
            }
        }
    }
}
