package dev.relay.source.slot;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What pgoutput says, in version 1 of its protocol. */
public sealed interface Message {
    /** The commit's LSN is where its record starts. */
    record Begin(ChangeEvent.Commit commit) implements Message {}

    /** The stream resumes after a transaction from the end of its commit record. */
    record Commit(long endLsn) implements Message {}

    /** Comes before a table's first change, and again when its columns have changed. */
    record Relation(long oid, TableName table, boolean fullIdentity, List<Attribute> attributes) implements Message {}

    record Attribute(String name, long type, int modifier, boolean identifies) {}

    /** {@code before} is sent for a delete, for an update of the key, and for every update under REPLICA IDENTITY FULL. */
    record Row(
            ChangeEvent.Op op,
            long relation,
            @Nullable Tuple before,
            @Nullable Tuple after) implements Message {}

    record Truncate(List<Long> relations) implements Message {}

    /** Types and origins, which Relay does not need. */
    record Other() implements Message {}
}
