package dev.relay.source.tables;

import dev.relay.event.ChangeEvent;
import org.jspecify.annotations.Nullable;

/**
 * A change as it was read.
 *
 * @param rejection sends it straight to the dead letters, with this reason
 * @param exactKey the key as PostgreSQL writes it, if it holds an array and so may share its JSON with another
 */
record SourceChange(
        ChangeEvent change,
        @Nullable String rejection,
        @Nullable String exactKey) {
    SourceChange(ChangeEvent change, @Nullable String rejection) {
        this(change, rejection, null);
    }
}
