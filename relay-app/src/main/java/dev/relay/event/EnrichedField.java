package dev.relay.event;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgType;
import java.util.Map;
import java.util.Objects;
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
     * @param fields the types of an enrichment's columns, in the query's order. Any of them may be NULL.
     * @param many the enrichment is an array of objects, and not one
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record Slot(String name, byte[] label, @Nullable PgType type, Map<String, PgType> fields, boolean many) {
        public Slot(String name, @Nullable PgType type, Map<String, PgType> fields) {
            this(name, type, fields, false);
        }

        public Slot(String name, @Nullable PgType type, Map<String, PgType> fields, boolean many) {
            this(name, JsonBuffer.label(name), type, fields, many);
        }

        /** Each batch has slots of its own, and encoders keep a schema for all that are equal. */
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Slot slot
                    && name.equals(slot.name)
                    && Objects.equals(type, slot.type)
                    && fields.equals(slot.fields)
                    && many == slot.many;
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }
    }
}
