package dev.relay.source.mirror;

import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Mirrored;

/**
 * Capture under one {@link CaptureWriter}. It stages the stream's changes, keeps {@link Mirrored} in step with the source's
 * catalog, and serves {@link Copies} so that no copied row overwrites a newer change. After a failure it is closed.
 */
public interface ChangeReader extends AutoCloseable {
    /** Does a little of that, or waits a little. It returns within about a second, unless the source blocks. */
    void step();

    @Override
    void close();
}
