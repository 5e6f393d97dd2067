package dev.relay.enrich;

import dev.relay.event.PendingEvent;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The events of one lookup, grouped by the key that they look for. */
final class Matches {
    /**
     * What a lookup found.
     *
     * @param usualBytes of the results but the largest, since one huge key says nothing of the others
     * @param copiedBytes of the results, counted once for each event
     * @param end the {@code relay_seq} of the first event that must wait for another batch
     * @param apply gives the events their results. Until then none is changed, so lookups can run side by side.
     */
    record Found(long usualBytes, long copiedBytes, long end, Runnable apply) {}

    private final List<PendingEvent> events;
    private final List<Match> ofEvents;
    private final Map<List<String>, Match> byKey = new LinkedHashMap<>();
    private final Match keyless = new Match(List.of());

    /** An event whose key is null matches no row. */
    Matches(List<PendingEvent> events, Function<PendingEvent, @Nullable List<String>> keys) {
        this.events = events;
        this.ofEvents = new ArrayList<>(events.size());
        keyless.served = true;
        for (PendingEvent event : events) {
            List<String> key = keys.apply(event);
            Match match = key == null ? keyless : byKey.computeIfAbsent(key, Match::new);
            match.events.add(event);
            ofEvents.add(match);
        }
    }

    /** In the order of their first events, so that a lookup which stops early has served the front of the batch. */
    List<Match> keyed() {
        return List.copyOf(byKey.values());
    }

    /** Events that share a result each get a copy of it on their way to a sink, and {@code limit} bounds all the copies. */
    Found found(long limit, Consumer<Match> apply) {
        long copies = 0;
        long end = Long.MAX_VALUE;
        for (int index = 0; index < events.size() && end == Long.MAX_VALUE; index++) {
            Match match = ofEvents.get(index);
            if (!match.served || copies > limit) {
                end = events.get(index).seq();
            }
            copies += match.problem == null ? match.bytes : 0;
        }
        long bytes = 0;
        long largest = 0;
        for (Match match : byKey.values()) {
            bytes += match.bytes;
            largest = Math.max(largest, match.bytes);
        }
        long cut = end;
        return new Found(bytes - largest, copies, cut, () -> {
            for (Match match : byKey.values()) {
                match.events.removeIf(event -> event.seq() >= cut);
                if (!match.events.isEmpty()) {
                    apply.accept(match);
                }
            }
            apply.accept(keyless);
        });
    }
}
