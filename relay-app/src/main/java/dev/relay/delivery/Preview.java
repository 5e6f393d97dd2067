package dev.relay.delivery;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.PendingEvent;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Shows the events at the front of a queue as they would be published, and takes nothing. */
public record Preview(Pipeline pipeline, Source source, Database staging) {
    private static final long BATCH_BYTES = 8 << 20;

    /** What the sinks would get of one row. */
    private static final class Row {
        final List<String> lines = new ArrayList<>();
        String key = "";
        boolean wanted;
    }

    /** Gives a line for each event and sink that wants it, or one that says why none does. Returns how many events it looked at. */
    public int show(int count, Consumer<String> lines) {
        Registration registration = new Registry(staging).get(pipeline.name());
        registration.withSourceOf(pipeline);
        SortedMap<Long, Row> rows = new TreeMap<>();
        for (SinkConfig sink : pipeline.sinks()) {
            EventSelect select = new EventSelect(staging, pipeline, sink, registration.queueFormat(pipeline, staging));
            Destination destination = Destination.of(sink, select.stream(), staging);
            long checkpoint = new SinkRecord(staging, registration, sink.name()).checkpoint();
            forFirst(count, sink, registration, select, event -> {
                Row row = rows.computeIfAbsent(event.seq(), seq -> new Row());
                row.key = event.staged().parkingKey();
                if (!event.wanted() || event.seq() <= checkpoint) {
                    return;
                }
                row.wanted = true;
                if (!event.isSkipped()) {
                    row.lines.add(
                            event.rejection() == null
                                    ? destination.preview(event.current())
                                    : line().put("sink", sink.name())
                                            .put("key", row.key)
                                            .put("dead_letter", event.rejection())
                                            .toString());
                }
            });
        }
        rows.values().stream().limit(count).forEach(row -> {
            row.lines.forEach(lines);
            if (row.lines.isEmpty()) {
                lines.accept(line().put("key", row.key)
                        .put("skipped", row.wanted ? whySkipped() : "no sink wants it")
                        .toString());
            }
        });
        return Math.min(count, rows.size());
    }

    private String whySkipped() {
        return pipeline.enrichments().isEmpty() ? "a later event sends the same row" : "an enrichment finds no row";
    }

    private void forFirst(
            int count, SinkConfig sink, Registration registration, EventSelect select, Consumer<PendingEvent> action) {
        Preparation preparation = new Preparation(pipeline, sink, source, staging, registration);
        long after = 0;
        for (int left = count; left > 0; ) {
            List<PendingEvent> read = select.read(
                            registration.queueSql(), "relay_seq > " + after, new EventSelect.Limit(left, BATCH_BYTES))
                    .events();
            List<PendingEvent> events = preparation.prepare(read, BATCH_BYTES);
            if (events.isEmpty()) {
                return;
            }
            events.forEach(action);
            after = events.get(events.size() - 1).seq();
            left -= events.size();
        }
    }

    private static ObjectNode line() {
        return JsonNodeFactory.instance.objectNode();
    }
}
