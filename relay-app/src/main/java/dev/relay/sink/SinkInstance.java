package dev.relay.sink;

import java.util.List;
import java.util.OptionalLong;

/** What the database of a mirror's sink keeps so that {@link RestoreWatch} can notice a restore. One thread. */
public interface SinkInstance extends AutoCloseable {
    /**
     * A collection or table that Relay has made.
     *
     * @param source the source's table whose rows it holds
     * @param identity changes if it is dropped and made again; empty if the server has no such thing
     * @param columns how many of Relay's columns it has
     */
    record Part(String source, String name, String identity, int columns) {}

    /** {@code identity} is that of Relay's own records. It changes with all the others when a whole dump is restored. */
    record Contents(String identity, List<Part> parts) {}

    /** The random name of {@link Connector#instanceId}, or an empty text if there is none. */
    String name();

    /** The counter of this sink's batches, or 0. */
    long writes();

    /** Durably raises the counter and returns it, unless it is below this figure. */
    OptionalLong countWrite(long atLeast);

    Contents contents();

    @Override
    void close();
}
