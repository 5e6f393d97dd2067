package dev.relay.enrich;

import dev.relay.event.PendingEvent;
import java.util.List;

/** Which lookups the events of one type of source need. */
interface EventLookups {
    /** Returns once the primary shows the transactions that the events came from. */
    void awaitCommits(List<PendingEvent> events);

    /** The read of the event's own row, or nothing. */
    List<? extends OwnRowLookup> ownRow(PendingEvent event);

    /** Asked once the event's own row has been read. */
    List<Lookup> enrichments(PendingEvent event);
}
