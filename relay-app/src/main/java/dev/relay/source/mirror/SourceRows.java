package dev.relay.source.mirror;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads a mirrored database's rows as they are now, apart from capture. */
public interface SourceRows {
    /** How many rows meet a condition, in the source's own language. If not {@code exactly}, a cheap guess will do, once the condition is found sound. */
    long count(TableName table, @Nullable String condition, boolean exactly);

    /** Gives all of a table's rows as they are now, some at a time, as READ changes. */
    void scan(TableName table, Consumer<List<ChangeEvent>> rows);

    /** Gives the rows that have these keys now, some at a time. A key that no row can have is no error. */
    void read(TableName table, Set<String> keys, Consumer<List<ChangeEvent>> rows);
}
