package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One destination of a pipeline. */
public interface SinkConfig extends Section.Named {
    @Override
    @ConfigKey(orElseKey = "type", recorded = NEVER)
    String name();

    /** SQL on the staged row, or null to take every event. */
    @ConfigKey
    @Nullable
    String where();

    /** Whether it writes each source transaction whole, or halts. */
    default boolean transactions() {
        return false;
    }

    /** Whether a crash must repeat none of its events. */
    default boolean exactlyOnce() {
        return false;
    }

    default boolean oneWriter() {
        return transactions();
    }

    /** Whether Relay can read it back, and expects every row there. */
    default boolean isComparable() {
        return false;
    }

    /** Whether it can apply an update that leaves out TOAST values. If not, they are read from the primary for it. */
    default boolean takesPartialRows() {
        return true;
    }

    /** If not, an update is passed over before it can take the place of its key's dead letters. */
    default boolean takesUpdates() {
        return true;
    }

    /** Whether it ignores a log's replay unless the ids show that to be its key's newest event. */
    default boolean ignoresOldReplays() {
        return false;
    }

    /** The columns of a log that choose where in the sink an event goes. */
    default List<String> routingColumns() {
        return List.of();
    }

    /** Whether it keeps a mirrored table's columns, and so must hear of a new schema even if no row follows. */
    default boolean followsSchemas() {
        return false;
    }

    /** Whether a key's bytes change with its columns' declarations, as from integer to bigint, though its value does not. */
    default boolean keysFollowDeclarations() {
        return false;
    }

    /** Whether it is told of a MongoDB collection's indexes. */
    default boolean takesIndexes() {
        return true;
    }

    /** Why it cannot serve this source, as the end of the sentence "this sink …". */
    Optional<String> validationError(SourceConfig source);

    /** For a sink that holds a mirror: connects, and returns the random name of its database, which is made if there is none. */
    default Optional<String> instanceId() {
        return Optional.empty();
    }
}
