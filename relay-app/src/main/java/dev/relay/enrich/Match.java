package dev.relay.enrich;

import dev.relay.event.Event;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The events that share a key, and what has been found for it. */
final class Match {
    final List<String> key;
    final List<Event> events = new ArrayList<>(2);
    final List<byte[]> rows = new ArrayList<>(1);

    @Nullable
    String problem;

    Match(List<String> key) {
        this.key = key;
    }
}
