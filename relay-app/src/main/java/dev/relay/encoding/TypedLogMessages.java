package dev.relay.encoding;

import dev.relay.encoding.typed.FormerTypes;
import dev.relay.event.ChangeEvent;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A log's typed messages. As with plain ones, a NULL that is the whole key or the whole value leaves that part out. */
record TypedLogMessages(MessageEncoder typed, FormerTypes types, Encoder plainKey, Predicate<ChangeEvent> hasValue)
        implements MessageEncoder {
    @Override
    public void prepare(ChangeEvent event, String topic) {
        typed.prepare(types.fitted(event), topic);
    }

    @Override
    public byte @Nullable [] key(ChangeEvent event, String topic) {
        return event.key().isEmpty() && plainKey.encode(event) == null ? null : typed.key(types.fitted(event), topic);
    }

    @Override
    public byte @Nullable [] value(ChangeEvent event, String topic) {
        return hasValue.test(event) ? typed.value(types.fitted(event), topic) : null;
    }

    @Override
    public boolean hasEnvelope() {
        return false;
    }
}
