package dev.relay.source.tables;

import dev.relay.event.ChangeEvent;
import dev.relay.staging.CaptureWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Queues each change as it is. */
final class QueueTarget implements ChangeTarget {
    private final CaptureWriter captureWriter;
    private final List<String> sinks;

    QueueTarget(CaptureWriter captureWriter) {
        this.captureWriter = captureWriter;
        this.sinks = captureWriter.pipeline().definition().sinkNames();
    }

    @Override
    public void add(ChangeEvent change, @Nullable String rejection, boolean replay, List<String> done) {
        if (!done.isEmpty() && done.containsAll(sinks)) {
            // A snapshot for no sink only counts the rows.
            return;
        }
        captureWriter.add(change, replay, done);
        if (rejection != null) {
            captureWriter.rejectLast(change.parkingKey(), rejection);
        }
    }
}
