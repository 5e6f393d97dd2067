package dev.relay.source.mirror;

import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;

/**
 * Capture under one {@link CaptureWriter}. It stages the stream's changes, keeps {@link Mirrored} in step with the
 * source's catalog, and serves {@link SnapshotRequests} so that no snapshot's row overwrites a newer change. After a
 * failure it is closed.
 */
public interface ChangeReader extends AutoCloseable {
    /** Does a small piece of that work, or waits briefly. It returns within about a second, unless the source blocks. */
    void step();

    @Override
    void close();
}
