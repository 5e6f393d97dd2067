package dev.relay.encoding.model;

import dev.relay.event.EnrichedField;
import dev.relay.event.TableSchema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A format whose messages have types. It knows nothing of how they are encoded. */
public interface RecordFormat {
    /** Null if the table's messages have no key. A mirror's mapping needs no more of an event than its {@code key}. */
    @Nullable
    RecordMapping key(TableSchema table);

    /** For events whose {@code fields} are of these slots. It is not asked for a tombstone's value. */
    RecordMapping value(TableSchema table, List<EnrichedField.Slot> slots);
}
