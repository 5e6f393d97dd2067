package dev.relay.source.tree;

import dev.relay.config.Mask;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A source of documents, resolved against the primary's catalog. Staging stores this record as JSON.
 *
 * @param document the root's columns, then a {@code jsonb} column for each embed
 * @param maskKey the fingerprint of the key of its hashes
 * @param names by table, which columns the configuration's names have stood for
 */
record Tree(Level root, TableSchema document, @Nullable String maskKey, Map<String, NamedColumns.History> names) {
    /** Parents come before their children. */
    List<Level> levels() {
        return root.withDescendants().toList();
    }

    /** The tables whose rows must be read again, if staging and the sinks have them as an earlier tree made them. */
    List<TableName> changedSince(@Nullable Tree earlier) {
        return root.withDescendants()
                .filter(level -> earlier == null
                        || earlier.root.withDescendants().map(Level::signature).noneMatch(level.signature()::equals)
                        || (hashes(level) && !String.valueOf(maskKey).equals(earlier.maskKey)))
                .map(Level::table)
                .distinct()
                .toList();
    }

    private static boolean hashes(Level level) {
        return level.shown().stream().anyMatch(column -> column.mask() == Mask.HASH);
    }
}
