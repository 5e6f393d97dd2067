package dev.relay.delivery;

import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.staging.DeadLetters;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
    private final EventShape shape;

    /** A mirror's keys whose enrichments have been large. Only the thread that makes batches uses it. */
    private final Set<String> heavy = new HashSet<>();

    private volatile boolean exist;

    ParkedKeys(DeadLetters letters, String sink, EventShape shape) {
        this.letters = letters;
        this.sink = sink;
        this.shape = shape;
    }

    /** Whether the sink has any dead letters, as last seen. While it has none, nothing is asked of staging. */
    boolean exist() {
        return exist;
    }

    void noteExist(boolean seen) {
        exist = seen;
    }

    /** The batch's keys that are parked. */
    Set<String> among(List<Event> events) {
        if (!exist) {
            return Set.of();
        }
        Set<String> keys = new HashSet<>();
        for (Event event : events) {
            keys.add(shape.keyText(event));
            if (shape instanceof ChangeShape changes) {
                Optional.ofNullable(changes.formerKeyText(event)).ifPresent(keys::add);
            }
        }
        return letters.parkedAmong(sink, keys);
    }

    /** Comes before enrichment. */
    void markFollowers(List<Event> events) {
        List<Event> candidates =
                !exist ? List.of() : shape instanceof ChangeShape changes ? outdatedHeavy(events, changes) : events;
        if (!candidates.isEmpty()) {
            Set<String> parked = among(candidates);
            candidates.stream().filter(event -> follows(event, parked)).forEach(Event::markFollower);
        }
    }

    /** In a mirror any whole row may clear its key's letters. Where that is costly to try, only the batch's last does. */
    private List<Event> outdatedHeavy(List<Event> events, ChangeShape changes) {
        if (heavy.isEmpty() || events.stream().anyMatch(changes::isBarrier)) {
            return List.of();
        }
        Map<String, Long> lastWhole = new HashMap<>();
        Set<String> deleted = new HashSet<>();
        for (Event event : events) {
            String key = shape.keyText(event);
            if (heavy.contains(key) && changes.isWhole(event) && !deleted.contains(key)) {
                lastWhole.put(key, event.seq());
            }
            // A delete clears the letters for sure, so what comes after it is sent.
            if (!changes.hasRow(event)) {
                deleted.add(key);
            }
        }
        return events.stream()
                .filter(event -> event.seq() < lastWhole.getOrDefault(shape.keyText(event), Long.MIN_VALUE))
                .toList();
    }

    /** Comes after enrichment. */
    void noteSizes(List<Event> events) {
        for (int index = 0; shape instanceof ChangeShape && index < events.size(); index++) {
            Event event = events.get(index);
            if (event.enrichedBytes() > HEAVY_BYTES) {
                if (heavy.size() >= MOST_HEAVY_KEYS) {
                    heavy.clear();
                }
                heavy.add(shape.keyText(event));
            } else if (event.enrichedBytes() > 0 && !heavy.isEmpty()) {
                heavy.remove(shape.keyText(event));
            }
        }
    }

    /** False if a follower's key has been freed since the batch was made, which must then be made again. */
    boolean stillFollow(List<Event> events, Set<String> parked) {
        for (Event event : events) {
            if (event.isFollower() && !follows(event, parked)) {
                return false;
            }
        }
        return true;
    }

    private boolean follows(Event event, Set<String> parked) {
        return !event.wanted() || parked.contains(shape.keyText(event));
    }
}
