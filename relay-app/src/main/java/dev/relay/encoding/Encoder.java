package dev.relay.encoding;

import dev.relay.event.ChangeEvent;
import org.jspecify.annotations.Nullable;

/** Makes one part of a message of an event: its key, its value or a header. A format is an encoder of values. */
@FunctionalInterface
public interface Encoder {
    byte @Nullable [] encode(ChangeEvent event);
}
