package dev.relay.sink;

import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Optional;

/** A configured sink, bound to a pipeline's events. Making one checks the two against each other. */
public interface Destination {

    /** Connects to nothing. */
    static Destination of(SinkConfig config, EventStream stream, Database staging) {
        return Connector.of(config).destination(stream, staging);
    }

    /**
     * Connects. From here on, fencing the worker's id stops this sink. Any earlier sink that had the same id is fenced.
     *
     * @param bufferBytes about how much of the heap the sink may keep between batches
     */
    Sink open(long worker, long bufferBytes);

    /** The event as it would be published, on one line of JSON. */
    String preview(ChangeEvent event);

    /** Notes as problems what setup must refuse, given a mirror's tables; a collection has no columns. A sink that is down is not one. */
    default void check(List<TableSchema> tables, Findings findings) {}

    /** What {@code relay status} should say of the sink's contents. None of it is a problem. */
    default List<String> notes() {
        return List.of();
    }

    /** After setup: records in the sink what belongs to this pipeline. Workers do so for a sink that was down. */
    default void claim(List<TableSchema> tables) {}

    /** Empty unless the sink holds a mirror's rows and can be read back. */
    default Optional<Replica> replica(List<TableSchema> tables) {
        return Optional.empty();
    }
}
