package dev.relay.delivery;

import dev.relay.event.PendingEvent;
import dev.relay.failure.Failure;
import dev.relay.staging.Acknowledger;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The part of a batch that its sink has left for later, as one does that takes events one by one.
 *
 * @param events in the queue's order
 * @param failure the outage that stopped the sink, if it was one
 */
record Postponed(List<PendingEvent> events, @Nullable Failure failure) {
    static final Postponed NOTHING = new Postponed(List.of(), null);

    /** The outcome of the rest of the batch. A checkpoint stays below the first event that is left. */
    Acknowledger.Outcome exceptFrom(Acknowledger.Outcome whole) {
        if (events.isEmpty()) {
            return whole;
        }
        long[] left = events.stream().mapToLong(PendingEvent::seq).sorted().toArray();
        return new Acknowledger.Outcome(
                LongStream.of(whole.seqs())
                        .filter(seq -> Arrays.binarySearch(left, seq) < 0)
                        .toArray(),
                Math.min(whole.through(), left[0] - 1),
                whole.letters(),
                whole.superseding().stream()
                        .filter(later -> Arrays.binarySearch(left, later.seq()) < 0)
                        .toList(),
                whole.barrier());
    }
}
