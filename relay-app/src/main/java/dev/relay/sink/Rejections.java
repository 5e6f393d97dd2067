package dev.relay.sink;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.failure.Failure;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The events of a batch that a sink will not get. Each stops the later events of its key, to keep their order. A
 * sink that takes events one by one may also postpone some.
 */
public final class Rejections {
    private final @Nullable String halting;
    private final Map<Long, String> reasons = new HashMap<>();
    private final Map<String, Long> stoppedFrom = new HashMap<>();
    private final Map<String, Long> postponedFrom = new HashMap<>();
    private final boolean retry;
    private @Nullable Failure failure;

    public Rejections() {
        this.halting = null;
        this.retry = false;
    }

    /** A sink that keeps transactions whole has no dead letters: its first rejection throws a {@link Failure}. */
    public Rejections(SinkConfig sink, boolean retry) {
        this.retry = retry;
        this.halting = sink.transactions() ? sink.name() : null;
    }

    /**
     * The status page shows a reason up to its first colon or double quote, so whatever may quote the row must come
     * after one. A sink that can keep transactions whole must not quote it at all, since its reasons are logged.
     */
    public void add(ChangeEvent event, String reason) {
        if (halting != null) {
            long xid = event.commit().xid();
            throw Failure.needsPerson("sink " + halting + " keeps transactions whole, and refuses "
                    + (xid == 0 ? "a copied row of " : "the source transaction " + xid + ", which changes ")
                    + event.table() + ": " + reason + ". Nothing later is delivered until it takes that. To go on"
                    + " without keeping it whole, set transactions: false and run relay setup.");
        }
        // An event that is only stopped is parked with no reason, unless it would be offered again in vain.
        if (event.supersedesEarlier() || !stops(event)) {
            reasons.put(event.seq(), reason);
            stoppedFrom.merge(event.parkingKey(), event.seq(), Math::min);
        }
    }

    /** Stops every event of a key. */
    public void stop(String parkingKey) {
        stoppedFrom.put(parkingKey, Long.MIN_VALUE);
    }

    /** Whether the event is rejected, or follows one that is. */
    public boolean stops(ChangeEvent event) {
        return !stoppedFrom.isEmpty() && event.seq() >= stoppedFrom.getOrDefault(event.parkingKey(), Long.MAX_VALUE);
    }

    /** The events that it does not stop. */
    public List<ChangeEvent> passing(List<ChangeEvent> events) {
        return stoppedFrom.isEmpty()
                ? events
                : events.stream().filter(event -> !stops(event)).toList();
    }

    /** Whether the events are dead letters already. */
    public boolean isRetry() {
        return retry;
    }

    /** Leaves an event, and the later ones of its key, for another write. The others are acknowledged. */
    public void postpone(ChangeEvent event) {
        postponedFrom.merge(event.parkingKey(), event.seq(), Math::min);
    }

    public boolean postpones(ChangeEvent event) {
        return !postponedFrom.isEmpty()
                && event.seq() >= postponedFrom.getOrDefault(event.parkingKey(), Long.MAX_VALUE);
    }

    /** Reports an outage once the events that are not postponed have been acknowledged. Nothing may be in flight. */
    public void failAfterwards(Failure outage) {
        failure = outage;
    }

    public @Nullable Failure failure() {
        return failure;
    }

    /** Null unless the event itself is rejected. */
    public @Nullable String reason(ChangeEvent event) {
        return reasons.get(event.seq());
    }
}
