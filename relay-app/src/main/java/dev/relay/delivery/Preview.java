package dev.relay.delivery;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.config.Pipeline;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.function.Consumer;

/** Shows the events at the front of a queue as they would be published, and takes nothing. */
public record Preview(Pipeline pipeline, Source source, Database staging, Destination.Factory destinations) {
    private static final long BATCH_BYTES = 8 << 20;

    /** Gives a line for each event and sink that wants it, or one that says why none does. Returns how many events it looked at. */
    public int show(int count, Consumer<String> lines) {
        Registration registration = new Registry(staging).get(pipeline.name());
        EventShape shape = registration.withSourceOf(pipeline).shape(pipeline, staging);
        EventSelect select = new EventSelect(staging, pipeline, shape);
        Preparation preparation = new Preparation(pipeline, source, staging, registration, shape);
        List<Destination> sinks = pipeline.sinks().stream()
                .map(sink -> destinations.of(sink, shape))
                .toList();
        int shown = 0;
        long after = 0;
        while (shown < count) {
            EventSelect.Limit limit = new EventSelect.Limit(count - shown, BATCH_BYTES);
            List<Event> read = select.read(registration.queue().table().sql(), "relay_seq > " + after, limit)
                    .events();
            List<Event> events = preparation.prepare(read, BATCH_BYTES);
            if (events.isEmpty()) {
                break;
            }
            events.forEach(event -> show(event, shape, sinks, lines));
            after = events.get(events.size() - 1).seq();
            shown += events.size();
        }
        return shown;
    }

    private void show(Event event, EventShape shape, List<Destination> sinks, Consumer<String> lines) {
        boolean sent = false;
        for (int sink = 0; sink < sinks.size(); sink++) {
            Event own = event.forSink(sink);
            String rejection = own.rejection(sink);
            if (own.waitsFor(sink) && own.fate() != Event.Fate.SKIP) {
                sent = true;
                lines.accept(
                        rejection == null
                                ? sinks.get(sink).preview(own)
                                : line().put("sink", pipeline.sinkNames().get(sink))
                                        .put("key", shape.keyText(event))
                                        .put("dead_letter", rejection)
                                        .toString());
            }
        }
        if (!sent) {
            lines.accept(line().put("key", shape.keyText(event))
                    .put("skipped", event.wanted() ? "an enrichment finds no row" : "no sink wants it")
                    .toString());
        }
    }

    private static ObjectNode line() {
        return JsonNodeFactory.instance.objectNode();
    }
}
