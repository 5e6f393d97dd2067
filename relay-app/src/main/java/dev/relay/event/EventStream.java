package dev.relay.event;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a sink knows of a pipeline's events before the first arrives.
 *
 * @param log the one table of a stream whose events are only appended. It is null for a mirror, whose events change the
 *     rows of any number of tables by key.
 * @param enrichments the names of the fields that are added to rows
 * @param hasEnvelopes whether a message says what happened to a row, by default. If not, it is the row alone.
 */
public record EventStream(Origin origin, @Nullable TableSchema log, List<String> enrichments, boolean hasEnvelopes) {
    public EventStream(Origin origin, @Nullable TableSchema log, List<String> enrichments) {
        this(origin, log, enrichments, log == null);
    }

    static EventStream of(Pipeline pipeline, Origin origin, @Nullable TableSchema log) {
        return new EventStream(
                origin,
                log,
                pipeline.enrichments().stream().map(Enrichment::name).toList(),
                pipeline.source().hasEnvelopes());
    }

    public boolean isMirror() {
        return log == null;
    }
}
