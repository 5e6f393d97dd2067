package dev.relay.encoding;

import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.RecordFormat;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EnrichedField;
import dev.relay.event.TableSchema;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Joins a format to an encoding, once for each schema and topic. */
final class TypedMessages implements MessageEncoder {
    private record Place(TableSchema table, String topic, List<EnrichedField.Slot> slots) {}

    private record Compiled(RecordMapping mapping, ValueWriter writer) {
        byte[] write(ChangeEvent event) {
            return mapping.write(event, writer);
        }
    }

    private final RecordFormat format;
    private final Encoding encoding;
    private final boolean hasEnvelope;
    private final Map<Place, Optional<Compiled>> keys = new HashMap<>();
    private final Map<Place, Compiled> values = new HashMap<>();

    TypedMessages(RecordFormat format, Encoding encoding, boolean hasEnvelope) {
        this.format = format;
        this.encoding = encoding;
        this.hasEnvelope = hasEnvelope;
    }

    @Override
    public void prepare(ChangeEvent event, String topic) {
        keyWriter(event, topic);
        valueWriter(event, topic);
    }

    @Override
    public byte @Nullable [] key(ChangeEvent event, String topic) {
        Compiled key = keyWriter(event, topic);
        return key == null ? null : key.write(event);
    }

    @Override
    public byte @Nullable [] value(ChangeEvent event, String topic) {
        Compiled value = valueWriter(event, topic);
        return value == null ? null : value.write(event);
    }

    @Override
    public boolean hasEnvelope() {
        return hasEnvelope;
    }

    private @Nullable Compiled keyWriter(ChangeEvent event, String topic) {
        if (event.op() == ChangeEvent.Op.TRUNCATE) {
            return null;
        }
        return keys.computeIfAbsent(
                        new Place(event.schema(), topic, List.of()),
                        place -> Optional.ofNullable(format.key(place.table())).map(key -> compile(key, topic, true)))
                .orElse(null);
    }

    private @Nullable Compiled valueWriter(ChangeEvent event, String topic) {
        if (event.tombstone() || (!hasEnvelope && event.after() == null)) {
            return null;
        }
        List<EnrichedField.Slot> slots = event.fields().isEmpty()
                ? List.of()
                : event.fields().stream().map(EnrichedField::slot).toList();
        return values.computeIfAbsent(
                new Place(event.schema(), topic, slots),
                place -> compile(format.value(place.table(), slots), topic, false));
    }

    private Compiled compile(RecordMapping mapping, String topic, boolean isKey) {
        return new Compiled(mapping, encoding.writer(mapping.type(), topic, isKey));
    }
}
