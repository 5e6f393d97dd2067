package dev.relay.monitoring;

import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeFormat;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.ExpectedRows;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Compares one table of a mirror with its source, in bounded memory, while both may be changing.
 *
 * @param awaitDelivery returns once what is committed now has reached the sink, or false if nothing is delivering
 */
public record Verifier(
        Replica replica,
        TableName table,
        ExpectedRows expected,
        BooleanSupplier awaitDelivery,
        Consumer<List<Difference>> found) {
    /** A row counts as different once it has differed this many times, each after a delivery, without changing in the source. */
    private static final int LOOKS = 2;

    /** A row that differs. If not {@code inSource}, only the sink has it. */
    public record Difference(String key, boolean inSource) {}

    /** Returns how many rows the source has. */
    public long run(SourceRows source) {
        MismatchFinder finder = new MismatchFinder(source, replica, table, expected);
        long rows = finder.differing(keys -> judge(finder, keys));
        finder.doubtful(replica::keys, keys -> judge(finder, finder.unwanted(keys)));
        return rows;
    }

    private void judge(MismatchFinder finder, Set<String> suspects) {
        Map<String, ChangeEvent> before = read(finder, suspects);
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
            Map<String, ChangeEvent> after = read(finder, suspects);
            suspects.removeIf(key -> !differing.contains(key) || !isSame(before.get(key), after.get(key)));
        }
        if (!suspects.isEmpty()) {
            found.accept(suspects.stream()
                    .map(key -> new Difference(key, before.containsKey(key)))
                    .toList());
        }
    }

    private static Map<String, ChangeEvent> read(MismatchFinder finder, Set<String> keys) {
        Map<String, ChangeEvent> read = new HashMap<>();
        finder.read(keys, row -> read.put(row.key(), row));
        return read;
    }

    private static boolean isSame(@Nullable ChangeEvent one, @Nullable ChangeEvent other) {
        return Arrays.equals(
                one == null ? null : ChangeFormat.after(one), other == null ? null : ChangeFormat.after(other));
    }
}
