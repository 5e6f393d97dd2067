package dev.relay.sink;

import dev.relay.event.Event;
import dev.relay.failure.Failure;
import java.util.List;
import java.util.Map;

/**
 * One worker's connection to one sink. One thread uses it. After any failure it is closed, and a new worker takes over.
 */
public interface Sink extends AutoCloseable {

    /**
     * Writes events in order, and returns once the sink holds them durably. An outage, or anything that a person must
     * fix, is a {@link Failure}, never a rejection.
     *
     * @return the events that the sink can never accept, each with the reason. Later events of their keys count as
     *     not written, and a mirror sends those that are whole again; all others are written. The status page
     *     shows a reason up to its first colon or double quote, so whatever may quote the row must come after one.
     */
    Map<Event, String> write(List<Event> events);

    /** Runs every few seconds between batches, also while there are none. Throws if the sink can no longer be trusted. */
    default void review() {}

    /** Whether a reason that {@link #write} once gave no longer holds, so that its dead letters can be retried unasked. */
    default boolean isMended(String reason) {
        return false;
    }

    /** Makes sure that nothing more from these workers reaches the sink, should they wake. */
    void fence(List<Long> workers);

    /** Like {@link #fence}, for a worker that may have had this sink under another name. Needed only where the name is part of the fence. */
    default void fenceFormer(long worker, String name) {}

    @Override
    void close();
}
