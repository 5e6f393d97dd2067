package dev.relay.encoding.model;

import dev.relay.event.ChangeEvent;
import java.util.function.BiConsumer;

/**
 * The key or the value of the messages of one table's schema, compiled once. One thread.
 *
 * @param values pushes an event's values, and throws {@link Unencodable} at one that the type cannot hold
 */
public record RecordMapping(DataType type, BiConsumer<ChangeEvent, ValueWriter> values) {
    public byte[] write(ChangeEvent event, ValueWriter out) {
        out.begin();
        values.accept(event, out);
        return out.finish();
    }
}
