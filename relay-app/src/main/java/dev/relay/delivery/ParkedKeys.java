package dev.relay.delivery;

import dev.relay.event.PendingEvent;
import dev.relay.staging.DeadLetters;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the keys of a batch that have dead letters. Their later events only follow those, and are enriched when they are
 * retried. Enriching them now would be wasted, and the size of an enrichment is often why the key is parked.
 */
final class ParkedKeys {
    private static final long HEAVY_BYTES = 256 << 10;
    private static final int MOST_HEAVY_KEYS = 10_000;

    private final DeadLetters letters;
    private final String sink;

    /** The keys whose enrichments have been large. Only the thread that makes batches uses it. */
    private final Set<String> heavy = new HashSet<>();

    private volatile boolean exist;

    ParkedKeys(DeadLetters letters, String sink) {
        this.letters = letters;
        this.sink = sink;
    }

    /** Whether the sink has any dead letters, as last seen. While it has none, nothing is asked of staging. */
    boolean exist() {
        return exist;
    }

    void noteExist(boolean seen) {
        exist = seen;
    }

    /** The batch's keys that are parked. */
    Set<String> among(List<PendingEvent> events) {
        if (!exist) {
            return Set.of();
        }
        Set<String> keys = new HashSet<>();
        for (PendingEvent event : events) {
            keys.add(key(event));
            event.staged().formerParkingKey().ifPresent(keys::add);
        }
        return letters.parkedAmong(sink, keys);
    }

    /** Comes before enrichment. */
    void markFollowers(List<PendingEvent> events) {
        if (!exist || events.isEmpty()) {
            return;
        }
        List<PendingEvent> candidates = events.get(0).staged().schema().isLog() ? events : outdatedHeavy(events);
        if (!candidates.isEmpty()) {
            Set<String> parked = among(candidates);
            candidates.stream().filter(event -> follows(event, parked)).forEach(PendingEvent::markFollower);
        }
    }

    /** In a mirror any whole row may clear its key's letters. Where that is costly to try, only the batch's last does. */
    private List<PendingEvent> outdatedHeavy(List<PendingEvent> events) {
        if (heavy.isEmpty() || events.stream().anyMatch(event -> event.staged().isBarrier())) {
            return List.of();
        }
        Map<String, Long> lastWhole = new HashMap<>();
        Set<String> deleted = new HashSet<>();
        for (PendingEvent event : events) {
            String key = key(event);
            if (heavy.contains(key) && event.staged().isWhole() && !deleted.contains(key)) {
                lastWhole.put(key, event.seq());
            }
            // A delete clears the letters for sure, so what comes after it is sent.
            if (event.staged().after() == null) {
                deleted.add(key);
            }
        }
        return events.stream()
                .filter(event -> event.seq() < lastWhole.getOrDefault(key(event), Long.MIN_VALUE))
                .toList();
    }

    /** Comes after enrichment. */
    void noteSizes(List<PendingEvent> events) {
        for (PendingEvent event : events) {
            if (event.enrichedBytes() > HEAVY_BYTES) {
                if (heavy.size() >= MOST_HEAVY_KEYS) {
                    heavy.clear();
                }
                heavy.add(key(event));
            } else if (event.enrichedBytes() > 0 && !heavy.isEmpty()) {
                heavy.remove(key(event));
            }
        }
    }

    /** False if a follower's key has been freed since the batch was made, which must then be made again. */
    boolean stillFollow(List<PendingEvent> events, Set<String> parked) {
        for (PendingEvent event : events) {
            if (event.isFollower() && !follows(event, parked)) {
                return false;
            }
        }
        return true;
    }

    private static String key(PendingEvent event) {
        return event.staged().parkingKey();
    }

    private boolean follows(PendingEvent event, Set<String> parked) {
        return !event.wanted() || parked.contains(key(event));
    }
}
