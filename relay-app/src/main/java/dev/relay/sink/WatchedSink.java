package dev.relay.sink;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.staging.SinkInstances;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** A mirror's sink under a {@link RestoreWatch}. It refuses to go on in a database that has lost writes. */
public final class WatchedSink implements Sink {
    /** A sink that makes collections or tables as it writes. */
    public interface Growing extends Sink {
        /** Changes whenever it may have made one, or added a column. */
        int growth();
    }

    /** Listing thousands of tables is slow. After the first seconds, it may take a fiftieth of the worker's time. */
    private static final long LISTING_ALLOWANCE_NANOS = Duration.ofSeconds(2).toNanos();

    private static final int LISTING_DIVISOR = 50;

    private final RestoreWatch watch;
    private final Growing sink;
    private final long opened = System.nanoTime();
    private long listingNanos;
    private int listedGrowth;
    private boolean failed;

    /** The instance is checked before the sink is opened, since opening it writes there. They share a connection. */
    public WatchedSink(Database staging, Origin origin, String name, SinkInstance instance, Supplier<Growing> opener) {
        this.watch = new RestoreWatch(new SinkInstances(staging, origin.pipeline()), name, instance);
        check(true);
        this.sink = opener.get();
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        failed = true;
        Optional<String> refusal = sink.write(events, rejections);
        if (refusal.isEmpty()) {
            watch.countWrite();
        }
        if (sink.growth() != listedGrowth && mayList()) {
            checkAndNoteGrowth(true);
        }
        failed = false;
        return refusal;
    }

    @Override
    public void review() {
        failed = true;
        sink.review();
        checkAndNoteGrowth(mayList());
        failed = false;
    }

    private void checkAndNoteGrowth(boolean lists) {
        check(lists);
        listedGrowth = lists ? sink.growth() : listedGrowth;
    }

    private boolean mayList() {
        return listingNanos < LISTING_ALLOWANCE_NANOS + (System.nanoTime() - opened) / LISTING_DIVISOR;
    }

    private void check(boolean lists) {
        long start = System.nanoTime();
        watch.problem(lists).ifPresent(Failure::raise);
        listingNanos += lists ? System.nanoTime() - start : 0;
    }

    @Override
    public boolean isMended(String reason) {
        return sink.isMended(reason);
    }

    @Override
    public void fence(List<Long> workers) {
        sink.fence(workers);
    }

    @Override
    public void fenceFormer(long worker, String name) {
        sink.fenceFormer(worker, name);
    }

    @Override
    public void close() {
        try (sink) {
            if (!failed && sink.growth() != listedGrowth) {
                check(true);
            }
        } catch (Failure unlisted) {
            // The next worker lists the new tables, and reports whatever is wrong.
        }
    }
}
