package dev.relay.sink.http;

import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Tells an event that the receiver will never take from a receiver that takes nothing, since both get a 400.
 *
 * <p>An event is at fault if it is refused, a request that is sent after that succeeds, and it is then refused again.
 * A secret that goes wrong, or is mended, cannot give that pattern. On a quiet pipeline no later request may come. So an
 * event is also at fault if those beside it succeeded, and for a while nothing has been refused that was sent later.
 *
 * <p>Times are nanoseconds since any fixed moment in the past. Thread-safe.
 */
final class Refusals {
    /** How long a refusal waits for other events to explain it. */
    static final long GRACE = Duration.ofSeconds(3).toNanos();

    private static final int MOST_REMEMBERED = 30_000;

    /**
     * A refused event.
     *
     * @param first when its first refusal arrived
     * @param last when its latest did
     * @param amidSuccess the events that were sent beside it succeeded
     */
    record Refusal(int status, long first, long last, boolean amidSuccess) {}

    /** By the webhook's id, oldest first. */
    private final Map<String, Refusal> refused = new LinkedHashMap<>();

    /** When the latest successful request was sent. */
    private long succeeded = -1;

    /** When the first refusal after that arrived. */
    private long refusingSince = -1;

    /** When an event was last sent, and refused, although an earlier refusal had had no success after it. */
    private long spread = -1;

    synchronized void succeeded(Collection<String> ids, long sent) {
        succeeded = Math.max(succeeded, sent);
        ids.forEach(refused::remove);
    }

    synchronized void refused(String id, int status, long sent, long answered) {
        Refusal earlier = refused.get(id);
        if (earlier != null) {
            refused.put(id, new Refusal(status, earlier.first, answered, earlier.amidSuccess));
            return;
        }
        if (refusingSince <= succeeded) {
            refusingSince = answered;
        } else if (sent > refusingSince) {
            spread = Math.max(spread, sent);
        }
        refused.put(id, new Refusal(status, answered, answered, false));
        if (refused.size() > MOST_REMEMBERED) {
            refused.remove(refused.keySet().iterator().next());
        }
    }

    synchronized void noteSuccessBeside(String id) {
        refused.computeIfPresent(id, (same, was) -> new Refusal(was.status, was.first, was.last, true));
    }

    synchronized Optional<Refusal> of(String id) {
        return Optional.ofNullable(refused.get(id));
    }

    /** Whether the event is at fault if it is sent now and refused again. */
    synchronized boolean isLastChance(String id, long now) {
        Refusal refusal = refused.get(id);
        return refusal != null
                && (succeeded > refusal.first
                        || (refusal.amidSuccess && now - refusal.first > GRACE && spread <= succeeded));
    }

    synchronized void forget(String id) {
        refused.remove(id);
    }
}
