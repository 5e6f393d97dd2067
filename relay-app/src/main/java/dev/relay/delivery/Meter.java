package dev.relay.delivery;

import dev.relay.failure.Failure;
import java.time.Duration;

/** Hears what one pipeline's workers do, a batch at a time. They call it from several threads, and wait for it. */
public interface Meter {
    Meter NONE = new Meter() {};

    /** A sink has settled a batch. The bytes are those of the written events' staged rows. */
    default void settled(String sink, int written, long bytes, int deadLetters, long nanos) {}

    default void enriched(long nanos) {}

    /** Measuring latency costs a query, so it is done only for a meter that wants it. */
    default boolean wantsLatency() {
        return false;
    }

    /** How long a batch's oldest event took from staging to its sink. Only some batches are measured. */
    default void delivered(Duration latency) {}

    /** A step has failed, and will be tried again. */
    default void failed(Failure failure) {}
}
