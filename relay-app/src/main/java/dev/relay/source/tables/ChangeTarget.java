package dev.relay.source.tables;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where capture puts the tables' changes, within the capture writer's transaction. For a {@code tables} source that is
 * the queue. Another source may keep something of each row, and queue other events in their place. One thread.
 */
public interface ChangeTarget {
    /** The sinks in {@code done} are not to get the change. A rejection says why no sink can take it. */
    void add(ChangeEvent change, @Nullable String rejection, boolean replay, List<String> done);

    /** Comes before each commit and rollback of the capture writer. */
    default void flush() {}

    /** Runs often, with nothing uncommitted, and commits what it does. The generation rises when the catalog changes. */
    default void betweenTransactions(long generation) {}

    /** Whether it keeps something of each row, which must be made again whenever changes may have been missed. */
    default boolean keepsRows() {
        return false;
    }

    /** The table under whose name the sinks have what comes of this one's rows. */
    default TableName sentAs(TableName table) {
        return table;
    }

    /** Empty if all of the table's columns count, later ones too. */
    default Optional<UsedColumns> usedColumns(TableName table) {
        return Optional.empty();
    }

    /** Some of the table's rows may have gone with no delete. Returns whether the target needs a new snapshot of it. */
    default boolean lostRows(TableName table) {
        return false;
    }
}
