package dev.relay.encoding.bson;

import dev.relay.event.Change;
import dev.relay.event.EventStream;
import dev.relay.event.Layout;
import java.util.Optional;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Turns one pipeline's events into writes. It needs no server. One thread. */
public interface Writes {
    /** A table's collection. {@code flaw} says why that cannot exist. */
    record Target(String collection, Optional<String> flaw) {}

    /** With {@code latest}, a log's collection has a document for each key, not for each event. */
    static Writes of(EventStream stream, CollectionTemplate collections, boolean textTimestamps, boolean latest) {
        Layout log = stream.log();
        return log == null
                ? new ChangeWrites(stream.origin(), collections, textTimestamps)
                : new LogWrites(log, stream.enrichments(), collections, textTimestamps, latest);
    }

    Target target(Layout table);

    /** Throws {@link Unwritable} if MongoDB can never hold the event. */
    Write of(Change event);

    /** Each document's field {@code _relay}, if it has one. */
    default @Nullable BsonValue stamp() {
        return null;
    }
}
