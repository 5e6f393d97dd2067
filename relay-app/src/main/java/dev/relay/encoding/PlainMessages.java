package dev.relay.encoding;

import dev.relay.event.ChangeEvent;
import org.jspecify.annotations.Nullable;

/** Messages that are copied together from the staged bytes, with no types: JSON, or a column's own text. */
record PlainMessages(Encoder keys, Encoder values, boolean hasEnvelope) implements MessageEncoder {
    @Override
    public byte @Nullable [] key(ChangeEvent event, String topic) {
        return keys.encode(event);
    }

    @Override
    public byte @Nullable [] value(ChangeEvent event, String topic) {
        return event.tombstone() || (!hasEnvelope && event.after() == null) ? null : values.encode(event);
    }
}
