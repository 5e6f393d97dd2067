package dev.relay.encoding;

import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes messages of events, in one format and encoding. The topic matters only to an encoding with a registry, so other
 * sinks pass "". A value that cannot be written throws {@link Unencodable}. One thread.
 */
public interface MessageEncoder {
    /** Does whatever may wait for a server, so that encoding the event will not. */
    default void prepare(ChangeEvent event, String topic) {}

    /** Whether the user has asked for no message of this event. */
    default boolean skips(ChangeEvent event) {
        return false;
    }

    /** Null for a change to a whole table, and for a row without a key. */
    byte @Nullable [] key(ChangeEvent event, String topic);

    /** Null for a tombstone. With no envelope, that is also the value of a delete and of a truncate. */
    byte @Nullable [] value(ChangeEvent event, String topic);

    /** Gives the headers that belong to the format. */
    default void headers(ChangeEvent event, String topic, BiConsumer<String, byte[]> headers) {}

    /** For an update of a row without a key: the key by which Relay knew the old row. */
    default @Nullable String replacedKey(ChangeEvent event) {
        return null;
    }

    /** Whether one message can say that the table was emptied. If not, each of its keys needs a tombstone. */
    default boolean hasTruncates(TableSchema table) {
        return hasEnvelope();
    }

    /** Whether a value says what happened, and to which table. If not, it is only the row. */
    boolean hasEnvelope();

    /** Whether a tombstone follows the event's message in a topic, for compaction. */
    default boolean needsTombstone(ChangeEvent event) {
        return hasEnvelope() && event.op() == ChangeEvent.Op.DELETE;
    }
}
