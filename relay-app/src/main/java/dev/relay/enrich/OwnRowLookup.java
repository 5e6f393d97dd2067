package dev.relay.enrich;

import dev.relay.event.PendingEvent;
import java.util.List;

/** Reads from the primary what the queue lacks of some events' own rows. */
interface OwnRowLookup {
    /** What a message calls this lookup. */
    String subject();

    Matches.Found find(List<PendingEvent> events, long budget);
}
