package dev.relay.sink;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** Reads what a sink holds of a mirror, to compare it with the source. One thread. */
public interface Replica extends AutoCloseable {
    /** For a sink that is read as a log: from here on, answers about the table include all that it has been sent by now. */
    default void catchUp(TableName table) {}

    /** The keys of those of the source's rows, all READs of one table, that the sink lacks or holds differently. */
    Set<String> differing(List<ChangeEvent> rows);

    /**
     * Gives the keys of all that the sink holds of a table, some thousands at a time, spelled as the source's changes
     * spell them. A row that Relay cannot have written gets a key that no source row has, but that a DELETE can carry.
     */
    void keys(TableName table, Consumer<List<String>> keys);

    /** Like {@link #keys}, but only of the rows that Relay wrote. No others may be deleted unless a person asks. */
    default void ownKeys(TableName table, Consumer<List<String>> keys) {
        keys(table, keys);
    }

    /** Those of the keys that the sink holds a row for. */
    Set<String> held(TableName table, Collection<String> keys);

    /** Those of the source's rows, all of one table, that the sink holds in any version. */
    default List<ChangeEvent> held(List<ChangeEvent> rows) {
        Set<String> keys = rows.isEmpty()
                ? Set.of()
                : held(rows.get(0).table(), rows.stream().map(ChangeEvent::key).toList());
        return rows.stream().filter(row -> keys.contains(row.key())).toList();
    }

    /** False if Relay may write the table's rows, but lacks the right to read them. */
    default boolean isReadable(TableName table) {
        return true;
    }

    @Override
    void close();
}
