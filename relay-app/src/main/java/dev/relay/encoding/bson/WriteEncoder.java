package dev.relay.encoding.bson;

import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import java.util.Optional;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Turns one pipeline's events into writes. It needs no server. One thread. */
public interface WriteEncoder {
    /** A table's collection. {@code flaw} says why that cannot exist. */
    record Target(String collection, Optional<String> flaw) {}

    /** With {@code latest}, a log's collection has a document for each key, not for each event. */
    static WriteEncoder of(EventStream stream, CollectionTemplate collections, boolean textTimestamps, boolean latest) {
        TableSchema log = stream.log();
        return log == null
                ? new MirrorWriteEncoder(stream.origin(), collections, textTimestamps)
                : new LogWriteEncoder(log, stream.enrichments(), collections, textTimestamps, latest);
    }

    Target target(TableSchema table);

    /** Throws {@link Unwritable} if MongoDB can never hold the event. */
    Write of(ChangeEvent event);

    /** Each document's field {@code _relay}, if it has one. */
    default @Nullable BsonValue stamp() {
        return null;
    }
}
