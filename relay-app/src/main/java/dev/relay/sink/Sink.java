package dev.relay.sink;

import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import java.util.List;
import java.util.Optional;

/** One worker's connection to one sink. One thread uses it. After any failure it is closed, and a new worker takes over. */
public interface Sink extends AutoCloseable {

    /**
     * Writes events in order, and returns once the sink holds them durably. A barrier comes alone, unless it is part of
     * a source transaction that the sink keeps whole. An outage, or anything that a person must fix, is a {@link
     * Failure}, never a rejection.
     *
     * @param rejections gets each event that the sink can tell it will never accept. Those that it stops are left out.
     * @return the reason, if the server has refused one of the events without saying which. Delivery then offers them
     *     again in smaller pieces. The reason follows the rules of {@link Rejections#add}.
     */
    Optional<String> write(List<ChangeEvent> events, Rejections rejections);

    /** Runs every few seconds between batches, also while there are none. Throws if the sink can no longer be trusted. */
    default void review() {}

    /** Whether a reason that this sink once gave no longer holds, so that its dead letters can be retried unasked. */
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
