package dev.relay.monitoring;

import dev.relay.event.Change;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.ExpectedRows;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Compares one table of a mirror with its source, in bounded memory, while both may be changing. */
public final class Verifier {
    private static final int SUSPECTS_AT_A_TIME = 10_000;

    /** A row that is found different twice in a row, across a delivery, while the source stands still, is different. */
    private static final int LOOKS = 2;

    /** A row that differs. If not {@code inSource}, only the sink has it. */
    public record Difference(String key, boolean inSource) {}

    private final SourceRows source;
    private final Replica replica;
    private final TableName table;
    private final BooleanSupplier awaitDelivery;
    private final Consumer<List<Difference>> found;
    private final Set<String> suspects = new LinkedHashSet<>();

    private final KeyTally tally = new KeyTally();
    private long rows;
    private ExpectedRows expected = ExpectedRows.ALL;
    private boolean onlyOwnKeys;

    /** {@code awaitDelivery} returns once what is committed now has reached the sink, or false if nothing is delivering. */
    public Verifier(
            SourceRows source,
            Replica replica,
            TableName table,
            BooleanSupplier awaitDelivery,
            Consumer<List<Difference>> found) {

        this.source = source;
        this.replica = replica;
        this.table = table;
        this.awaitDelivery = awaitDelivery;
        this.found = found;
    }

    /** Like {@link #run}, but finds only the keys that Relay has put in the sink and the source lacks. */
    public long findExtraKeys() {
        onlyOwnKeys = true;
        return run(ExpectedRows.ANY);
    }

    /** Returns how many rows the source has. */
    public long run(ExpectedRows inSink) {
        expected = inSink;
        // This may take long, so it comes before the scan, which holds a snapshot of the source.
        replica.catchUp(table);
        source.scan(table, chunk -> {
            rows += chunk.size();
            List<Change> required = expected.required().apply(chunk);
            (expected.exact() ? required : chunk).forEach(row -> tally.add(row.key()));
            if (!required.isEmpty()) {
                suspect(replica.differing(required));
            }
        });
        sinkKeys(keys -> keys.forEach(tally::remove));
        if (!tally.isEven()) {
            Set<String> doubtful = new HashSet<>();
            sinkKeys(keys -> {
                keys.stream().filter(tally::isInDoubt).forEach(doubtful::add);
                if (doubtful.size() >= SUSPECTS_AT_A_TIME) {
                    suspectAbsent(doubtful);
                }
            });
            suspectAbsent(doubtful);
        }
        judge();
        return rows;
    }

    private void sinkKeys(Consumer<List<String>> keys) {
        if (onlyOwnKeys) {
            replica.ownKeys(table, keys);
        } else {
            replica.keys(table, keys);
        }
    }

    private void suspectAbsent(Set<String> keys) {
        keys.removeAll(read(keys).keySet());
        suspect(keys);
        keys.clear();
    }

    private void suspect(Collection<String> keys) {
        suspects.addAll(keys);
        if (suspects.size() >= SUSPECTS_AT_A_TIME) {
            judge();
        }
    }

    private void judge() {
        Map<String, Change> before = read(suspects);
        if (!expected.exact()) {
            // A row that the source has now, and that is not required, may be in the sink or not.
            Set<String> optional = new HashSet<>(before.keySet());
            expected.required().apply(List.copyOf(before.values())).forEach(row -> optional.remove(row.key()));
            suspects.removeAll(optional);
            before.keySet().removeAll(optional);
        }
        for (int look = 0; look < LOOKS && !suspects.isEmpty() && awaitDelivery.getAsBoolean(); look++) {
            replica.catchUp(table);
            Set<String> differing =
                    new HashSet<>(before.isEmpty() ? Set.of() : replica.differing(List.copyOf(before.values())));
            differing.addAll(replica.held(
                    table,
                    suspects.stream().filter(key -> !before.containsKey(key)).toList()));
            Map<String, Change> after = read(suspects);
            suspects.removeIf(key -> !differing.contains(key) || !isSame(before.get(key), after.get(key)));
        }
        if (!suspects.isEmpty()) {
            found.accept(suspects.stream()
                    .map(key -> new Difference(key, before.containsKey(key)))
                    .toList());
        }
        suspects.clear();
    }

    private Map<String, Change> read(Collection<String> keys) {
        Map<String, Change> read = new HashMap<>();
        if (!keys.isEmpty()) {
            List<Change> present = source.read(table, keys);
            (expected.exact() ? expected.required().apply(present) : present).forEach(row -> read.put(row.key(), row));
        }
        return read;
    }

    private static boolean isSame(@Nullable Change one, @Nullable Change other) {
        return Arrays.equals(one == null ? null : one.after(), other == null ? null : other.after());
    }
}
