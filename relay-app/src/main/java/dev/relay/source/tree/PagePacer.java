package dev.relay.source.tree;

import dev.relay.postgres.Database;
import dev.relay.staging.Registration;
import dev.relay.staging.SinkRecord;
import java.util.List;

/** Keeps two pages of a fan-out in the queue, so that the fastest sink stays busy and a live change waits behind little. */
final class PagePacer {
    private final Database staging;
    private final Registration pipeline;
    private final List<SinkRecord> sinks;

    private final PageSize size = new PageSize();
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
        if (underWay && earlierEnd > 0) {
            size.adjust(System.nanoTime() - lastAt);
        }
        return size.events();
    }

    /** Comes after the page's commit. An idle pause says nothing of the sinks' speed, and nor does a page that was not full. */
    void queued(int events) {
        underWay = 2 * events >= size.events();
        lastAt = System.nanoTime();
        if (events > 0) {
            earlierEnd = lastEnd;
            lastEnd = pipeline.queue().head(staging);
        }
    }
}
