package dev.relay.source.tables;

import dev.relay.event.Change;
import org.jspecify.annotations.Nullable;

/** A change as it was read. One with a {@code rejection} goes straight to the dead letters, with that reason. */
record SourceChange(Change change, @Nullable String rejection) {}
