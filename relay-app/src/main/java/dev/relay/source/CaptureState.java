package dev.relay.source;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a pipeline's capture is doing. Each text ends with its remedy.
 *
 * @param halted why no row can be trusted to arrive until a person acts, if that is so
 * @param problems everything that makes it unhealthy, that included
 * @param notes worth knowing, but no trouble
 * @param walHeld bytes, or null if the slot cannot be seen
 * @param lag bytes of the primary's WAL that staging has yet to confirm, or null
 * @param behind the same as a time, for a source that has no WAL, or null
 */
public record CaptureState(
        @Nullable String halted,
        List<String> problems,
        List<String> notes,
        boolean streaming,
        @Nullable Long walHeld,
        @Nullable Long lag,
        @Nullable Duration behind) {}
