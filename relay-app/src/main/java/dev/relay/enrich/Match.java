package dev.relay.enrich;

import dev.relay.event.PendingEvent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The events that share a key, and what has been found for it. */
final class Match {
    final List<String> key;
    final List<PendingEvent> events = new ArrayList<>(2);

    /** The values of the rows that match, one row after another. An enrichment's row is one value, its JSON. */
    final List<byte @Nullable []> values = new ArrayList<>(1);

    long bytes;

    /** False while the key has not been looked up, as when the keys before it have used up the budget. */
    boolean served;

    @Nullable
    String problem;

    /** The SQLSTATE of the problem, if it is the server's. */
    @Nullable
    String sqlState;

    Match(List<String> key) {
        this.key = key;
    }

    void forget() {
        values.clear();
        bytes = 0;
    }
}
