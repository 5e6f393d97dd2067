package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A document to write or to delete, or one that has been read.
 *
 * @param routing only other people's documents have one
 * @param version 0 for one that is to get its batch's
 * @param source null for a delete, and where only the id was read
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record BulkItem(String id, @Nullable String routing, long version, byte @Nullable [] source) {
    private static final int ACTION_BYTES = 90;

    BulkItem(String id, byte @Nullable [] source) {
        this(id, null, 0, source);
    }

    BulkItem deletion() {
        return new BulkItem(id, routing, 0, null);
    }

    boolean isRelays() {
        return version >= SearchRecords.FIRST_VERSION;
    }

    /** About how many bytes it adds to a request. */
    int size() {
        return ACTION_BYTES + id.length() + (source == null ? 0 : source.length);
    }

    /** {@code ending} is that of {@link #ending} for the batch's version. */
    void writeTo(JsonBuffer out, byte[] ending) {
        out.append(source == null ? "{\"delete\":{\"_id\":" : "{\"index\":{\"_id\":");
        out.appendString(id);
        if (routing != null) {
            out.append(",\"routing\":");
            out.appendString(routing);
        }
        out.append(version == 0 ? ending : ending(version));
        if (source != null) {
            out.append(source);
            out.append('\n');
        }
    }

    /** The end of an item's first line. */
    static byte[] ending(long version) {
        return (",\"version\":" + version + ",\"version_type\":\"external_gte\"}}\n").getBytes(UTF_8);
    }
}
