package dev.relay.source.tree;

import dev.relay.postgres.Database;
import dev.relay.staging.Registration;
import dev.relay.staging.SinkRecord;
import java.time.Duration;
import java.util.List;

/**
 * Keeps two pages of a fan-out in the queue, so that the workers stay busy and a live change waits behind little. A page
 * is as much as the fastest sink takes in about a quarter of a second, be that set by its speed or by {@code max_rate}.
 */
final class PagePacer {
    private static final int SMALLEST = 2;
    private static final int LARGEST = 5_000;
    private static final long QUICK = Duration.ofMillis(200).toNanos();
    private static final long SLOW = Duration.ofMillis(500).toNanos();

    private final Database staging;
    private final Registration pipeline;
    private final List<SinkRecord> sinks;

    private int page = 16;
    private long lastEnd;
    private long earlierEnd;
    private long lastAt = System.nanoTime();
    private boolean underWay;

    PagePacer(Database staging, Registration pipeline) {
        this.staging = staging;
        this.pipeline = pipeline;
        this.sinks = pipeline.definition().sinkNames().stream()
                .map(sink -> new SinkRecord(staging, pipeline, sink))
                .toList();
    }

    /** The size of the next page, or 0 if it has to wait. */
    int next() {
        if (sinks.stream().noneMatch(sink -> sink.hasPassed(earlierEnd))) {
            return 0;
        }
        long waited = System.nanoTime() - lastAt;
        if (underWay && earlierEnd > 0) {
            page = waited < QUICK ? Math.min(LARGEST, 2 * page) : waited > SLOW ? Math.max(SMALLEST, page / 2) : page;
        }
        return page;
    }

    /** Comes after the page's commit. An idle pause says nothing of the sinks' speed, and nor does a page that was not full. */
    void queued(int events) {
        underWay = 2 * events >= page;
        lastAt = System.nanoTime();
        if (events > 0) {
            earlierEnd = lastEnd;
            lastEnd = pipeline.queue().head(staging);
        }
    }
}
