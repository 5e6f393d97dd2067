package dev.relay.staging;

import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Asks a mirror's capture to read rows of a table and queue them. The migration explains each field, under {@code relay.copies}. */
public record SnapshotRequest(
        TableName table,
        @Nullable String condition,
        @Nullable List<String> keys,
        List<String> done,
        boolean emptyFirst,
        boolean replay,
        @Nullable Long maxBacklog,
        long estimate) {
    /** The whole table, for every sink that is not in {@code done}. */
    public static SnapshotRequest ofTable(
            TableName table, List<String> done, boolean emptyFirst, boolean replay, long estimate) {
        return new SnapshotRequest(table, null, null, done, emptyFirst, replay, null, estimate);
    }

    /** The rows that have these keys, and a delete for each key that no row has. */
    public static SnapshotRequest ofKeys(TableName table, List<String> keys, List<String> done, boolean replay) {
        return new SnapshotRequest(table, null, keys, done, false, replay, null, keys.size());
    }

    /** What it removes of a table that the source no longer has. The empty key stands for a truncate. */
    public List<String> removedKeys() {
        return emptyFirst ? List.of("") : Objects.requireNonNullElse(keys, List.of());
    }

    /** Whether it is a backfill or a repair, which a command waits for. */
    public boolean isAskedByPerson() {
        return maxBacklog != null || (replay && keys != null);
    }

    /** Whether this reads the whole table, and does all that another would do. */
    public boolean covers(SnapshotRequest other) {
        return table.equals(other.table)
                && condition == null
                && keys == null
                && !isAskedByPerson()
                && !other.isAskedByPerson()
                && (replay || emptyFirst || !other.replay)
                && other.done.containsAll(done)
                && (emptyFirst || !other.emptyFirst);
    }

    /** Whether this asks again for the same rows of the same table, as a backfill does that is run a second time. */
    boolean repeats(SnapshotRequest other) {
        return Objects.equals(condition, other.condition)
                && keys == null
                && other.keys == null
                && done.equals(other.done)
                && isAskedByPerson() == other.isAskedByPerson();
    }

    /** Without a closing semicolon. */
    public String insertSql(String pipeline) {
        return Sql.withLiterals("""
                insert into relay.copies (pipeline, schema_name, table_name, condition, keys, done, empty_first, replay, max_backlog, estimate)
                values (%s, %s, %s, %s, %s, %s, %s, %s, %s)
                """, pipeline, table, condition, keys, done, emptyFirst, replay, maxBacklog, estimate);
    }
}
