package dev.relay.monitoring;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.ExpectedRows;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * Finds the keys at which a sink seems to differ from a table of the source, some thousands at a time. Both may be
 * changing, so each needs a second look.
 */
final class MismatchFinder {
    private static final int AT_A_TIME = 10_000;

    private final SourceRows source;
    private final Replica replica;
    private final TableName table;
    private final ExpectedRows expected;
    private final KeyTally tally = new KeyTally();
    private final Set<String> batch = new LinkedHashSet<>();
    private long rows;

    MismatchFinder(SourceRows source, Replica replica, TableName table, ExpectedRows expected) {
        this.source = source;
        this.replica = replica;
        this.table = table;
        this.expected = expected;
    }

    /** Gives the keys of the rows that the sink lacks or holds differently. Returns how many rows the source has. */
    long differing(Consumer<Set<String>> found) {
        // This may take long, so it comes before the scan, which holds a snapshot of the source.
        replica.catchUp(table);
        source.scan(table, chunk -> {
            rows += chunk.size();
            List<ChangeEvent> required = expected.required().apply(chunk);
            (expected.exact() ? required : chunk).forEach(row -> tally.add(row.key()));
            if (!required.isEmpty()) {
                gather(replica.differing(required), found);
            }
        });
        flush(found);
        return rows;
    }

    /** Comes after {@link #differing}. Gives every one of the sink's keys that it should lack, among a few others. */
    void doubtful(BiConsumer<TableName, Consumer<List<String>>> sinkKeys, Consumer<Set<String>> found) {
        sinkKeys.accept(table, keys -> keys.forEach(tally::remove));
        if (!tally.isEven()) {
            sinkKeys.accept(
                    table, keys -> gather(keys.stream().filter(tally::isInDoubt).toList(), found));
            flush(found);
        }
    }

    /** Those of the keys that the sink should lack. */
    Set<String> unwanted(Set<String> keys) {
        Set<String> unwanted = new LinkedHashSet<>(keys);
        read(keys, row -> unwanted.remove(row.key()));
        return unwanted;
    }

    /** Gives the source's rows of these keys, but for those that the sink should lack. */
    void read(Set<String> keys, Consumer<ChangeEvent> found) {
        if (!keys.isEmpty()) {
            source.read(
                    table,
                    keys,
                    chunk -> (expected.exact() ? expected.required().apply(chunk) : chunk).forEach(found));
        }
    }

    private void gather(Collection<String> keys, Consumer<Set<String>> found) {
        batch.addAll(keys);
        if (batch.size() >= AT_A_TIME) {
            flush(found);
        }
    }

    private void flush(Consumer<Set<String>> found) {
        if (!batch.isEmpty()) {
            found.accept(new LinkedHashSet<>(batch));
            batch.clear();
        }
    }
}
