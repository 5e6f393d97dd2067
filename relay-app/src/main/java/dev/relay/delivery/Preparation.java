package dev.relay.delivery;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.enrich.Enricher;
import dev.relay.event.PendingEvent;
import dev.relay.failure.Stage;
import dev.relay.postgres.Database;
import dev.relay.source.Source;
import dev.relay.staging.ChangeFilter;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;

/** Makes staged events what one sink gets: it completes their rows, applies the filter on rows, and enriches them. */
final class Preparation {
    private final Source source;
    private final Registration registration;

    private final Optional<Enricher> enricher;
    private final Optional<ChangeFilter> filter;
    private final boolean needsWholeRows;

    Preparation(Pipeline pipeline, SinkConfig sink, Source source, Database staging, Registration registration) {
        this.source = source;
        this.registration = registration;
        this.enricher = source.enricher(registration);
        // Without a first copy, the sink may lack the row that a partial update would go into.
        this.needsWholeRows = !sink.takesPartialRows() || !pipeline.source().copiesExistingRows();
        this.filter = ChangeFilter.ifNeeded(staging, registration, sink);
    }

    boolean readsSource() {
        return enricher.isPresent();
    }

    /** How many events the next batch should have. */
    int fittingEvents() {
        return enricher.map(Enricher::fittingEvents).orElse(Integer.MAX_VALUE);
    }

    /** Prepares as many of the first events as fit in a budget of bytes, at least one, and returns those. */
    List<PendingEvent> prepare(List<PendingEvent> events, long budget) {
        Stage.SOURCE.run(() -> source.prepare(registration, events));
        if (needsWholeRows) {
            events.forEach(PendingEvent::needWhole);
        }
        filter.ifPresent(rows -> rows.narrow(events));
        if (enricher.isEmpty()) {
            filter(events);
            return events;
        }
        return Stage.ENRICHMENT.get(
                () -> enricher.get().enrich(events, budget, this::filter, () -> source.afterLookups(registration)));
    }

    private void filter(List<PendingEvent> events) {
        filter.ifPresent(rows -> rows.apply(events));
    }
}
