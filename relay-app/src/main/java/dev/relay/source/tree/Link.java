package dev.relay.source.tree;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What staging keeps of one row at one level. The stream does not say where a row was before it moved or went.
 *
 * @param up the {@link JoinValue} by which it finds the level above. Null for a root, and for a row that joins none.
 * @param downs for each of the level's children, the value by which their rows find this one
 * @param digest of the values that documents hold or join by. Empty if it is not known whether the row meets its
 *     level's {@code where}.
 * @param rootKey a root's key, as events have it
 */
@SuppressWarnings("ArrayRecordComponent") // Compared only by isLike.
record Link(
        @Nullable Long up,
        List<@Nullable Long> downs,
        byte[] digest,
        @Nullable String rootKey) {
    /** For a row that may or may not meet its level's {@code where}. Any change to such a row may change documents. */
    Link doubtful() {
        return new Link(up, downs, new byte[0], rootKey);
    }

    /** Whether the documents are the same with either. */
    boolean isLike(@Nullable Link other) {
        return other != null
                && digest.length > 0
                && Objects.equals(up, other.up)
                && downs.equals(other.downs)
                && Arrays.equals(digest, other.digest);
    }
}
