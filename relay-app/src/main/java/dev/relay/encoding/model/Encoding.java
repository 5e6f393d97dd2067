package dev.relay.encoding.model;

import org.jspecify.annotations.Nullable;

/** A way to write typed messages as bytes. It knows nothing of formats. One thread. */
public interface Encoding {
    /**
     * A writer of a topic's keys or values of one type, which the caller keeps. This may wait for a registry, so it is
     * called before a batch's transaction begins.
     */
    ValueWriter writer(DataType type, String topic, boolean isKey);

    /** The type for a point in time, in a format that leaves the choice to the encoding. */
    default LogicalType instants() {
        return LogicalType.INSTANT_TEXT;
    }

    /**
     * Reads a message back, as the JSON that {@link JsonValueWriter} makes of the same values. Null if it is not in this
     * encoding.
     */
    byte @Nullable [] toJson(byte[] message);
}
