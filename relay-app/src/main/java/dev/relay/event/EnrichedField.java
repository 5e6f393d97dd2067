package dev.relay.event;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A part of an event that was read from the primary: an enrichment, or a generated column.
 *
 * @param json as {@code to_jsonb} gives it
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record EnrichedField(Slot slot, byte[] json) {
    /**
     * What all values of one member have in common.
     *
     * @param type a generated column's
     * @param fields the types of an enrichment's columns, be it one object or an array of them
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record Slot(String name, byte[] label, @Nullable PgType type, Map<String, PgType> fields) {
        public Slot(String name, @Nullable PgType type, Map<String, PgType> fields) {
            this(name, JsonBuffer.label(name), type, fields);
        }
    }
}
