package dev.relay.faults.upgrade;

import com.fasterxml.jackson.databind.JsonNode;

/**
 * One row, event or document, with all its values.
 *
 * @param id the key
 * @param version different for each write to a source, and never 0
 * @param manual the same in all versions of a key. In a table it is a TOAST value, which an update does not resend.
 */
record Item(int id, long version, String note, String manual) {
    static Item of(int id, JsonNode row) {
        return new Item(
                id,
                row.path("version").asLong(),
                row.path("note").asText(),
                row.path("manual").asText());
    }

    /** Stands for a delete in a key's history. */
    static Item deleted(int id) {
        return new Item(id, 0, "", "");
    }

    boolean isDeleted() {
        return version == 0;
    }

    /** As {@link Sinks#flipMarks} leaves it. */
    Item marked() {
        return new Item(id, -version, note, manual);
    }

    @Override
    public String toString() {
        return isDeleted() ? "deleted" : "v%d#%08x".formatted(version, hashCode());
    }
}
