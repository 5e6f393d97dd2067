package dev.relay.sink.file;

import dev.relay.event.ChangeEvent;
import dev.relay.sink.Rejections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A script's language. It knows nothing of files. */
interface ScriptFormat {
    /** What every file begins with, ending in a newline. */
    String opening();

    /**
     * The text for a batch, in pieces that each end in a newline. A crash can cut it anywhere, and the file may be
     * loaded before Relay mends it: what is cut short must then do nothing, and what comes twice no harm.
     *
     * @param rejections gets the events that cannot be written. Those that it stops are left out.
     */
    List<String> statements(List<ChangeEvent> events, Rejections rejections);

    /** What the checkpoint must remember once the last {@link #statements} are on disk; null if that has not changed. */
    default @Nullable String newState() {
        return null;
    }
}
