package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;

import dev.relay.staging.CaptureWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Climbs from changed rows to the roots that embed them, a level at a time. A value that many rows hold is put off in
 * {@code relay.fan_outs}, and worked through in pages between the live changes. One thread.
 */
final class FanOut {
    /** A live change that reaches more rows of one level than this is put off. */
    private static final int MOST_AT_ONCE = 100;

    /**
     * A row that changes during its own fan-out lets that finish, and then begins another. Starting over instead would
     * never reach the last documents of a row that changes all the time.
     */
    private static final String PUT_OFF = """
            insert into relay.fan_outs (level, value) %s
            on conflict (level, value) do update set again = true where fan_outs.after is not null and not fan_outs.again
            """;

    /** All roots wait for the snapshots that make the links whole. Others take turns. */
    private static final String DUE = """
            select level, value, after from relay.fan_outs
            where level = any (?) and (level <> ? or not exists (
                select from relay.copies where pipeline = ? and not finished and keys is null and max_backlog is null))
            order by turn limit ?
            """;

    private static final String ADVANCE = """
            with given as (select * from unnest(?::int8[], ?::uuid[]) given (value, next)),
                 ended as (delete from relay.fan_outs f using given
                           where level = ? and f.value = given.value and next is null and not again)
            update relay.fan_outs f set after = next, again = again and next is not null, turn = clock_timestamp(),
                                        since = case when next is null then now() else since end
            from given where level = ? and f.value = given.value and (next is not null or again)
            """;

    /** The rows that hold a value, after the one with this id. */
    record Search(long value, @Nullable UUID after) {}

    private final CaptureWriter captureWriter;
    private final Links links;
    private final List<Level> levels;
    private final Level root;
    private final Map<Integer, Level> parents = new HashMap<>();

    /** For each level, the join values of its rows that have changed. */
    private final Map<Integer, Set<Long>> changed = new HashMap<>();

    private boolean mayHavePutOff = true;

    FanOut(CaptureWriter captureWriter, Links links, Tree tree) {
        this.captureWriter = captureWriter;
        this.links = links;
        this.levels = tree.levels();
        this.root = tree.root();
        levels.forEach(level -> level.children().forEach(child -> parents.put(links.id(child), level)));
    }

    /** A row of an embedded level has changed, come or gone under this value. */
    void note(Level level, @Nullable Long up) {
        if (up != null) {
            changed.computeIfAbsent(links.id(level), id -> new LinkedHashSet<>())
                    .add(up);
        }
    }

    /** Every row of an embedded level is about to go. */
    void noteAll(Level level) {
        putOff(
                "select distinct level, up from relay.links where level = ? and slot = 0 and up is not null",
                links.id(level));
    }

    /** For a change whose documents cannot be told. */
    void noteUnknown() {
        putOff("values (?, 0)", links.id(root));
    }

    private void putOff(String rows, Object... arguments) {
        links.run(PUT_OFF.formatted(rows), arguments);
        mayHavePutOff = true;
    }

    /** Gives the keys of the roots above what was noted. It reads about so many rows at each level, and puts off the rest. */
    void climb(int page, Consumer<String> roots) {
        for (int index = levels.size() - 1; index > 0; index--) {
            Level level = levels.get(index);
            Set<Long> values = changed.remove(links.id(level));
            if (values != null) {
                climb(
                        level,
                        values.stream().map(value -> new Search(value, null)).toList(),
                        page,
                        roots);
            }
        }
    }

    private void climb(Level level, List<Search> searches, int page, Consumer<String> roots) {
        int limit = Math.max(1, Math.min(MOST_AT_ONCE, page / searches.size()));
        List<Links.Parent> found = links.parents(level, searches, limit + 1);
        int[] counts = new int[searches.size()];
        found.forEach(parent -> counts[parent.search()]++);
        found.stream()
                .filter(parent -> counts[parent.search()] <= limit)
                .forEach(parent -> reach(level, parent, roots));
        long[] wide = IntStream.range(0, counts.length)
                .filter(index -> counts[index] > limit)
                .mapToLong(index -> searches.get(index).value())
                .toArray();
        if (wide.length > 0) {
            putOff("select ?, unnest(?::int8[])", links.id(level), wide);
        }
    }

    private void reach(Level from, Links.Parent parent, Consumer<String> roots) {
        if (parent.rootKey() != null) {
            roots.accept(parent.rootKey());
        } else {
            note(requireNonNull(parents.get(links.id(from))), parent.up());
        }
    }

    /** False only if nothing is put off. */
    boolean mayHaveWork() {
        return mayHavePutOff;
    }

    /** Works through about a page of what was put off. Returns false if nothing is due. */
    boolean advance(int page, Consumer<String> roots) {
        Integer[] ids = levels.stream().map(links::id).toArray(Integer[]::new);
        Map<Integer, List<Search>> due = new HashMap<>();
        List<Map.Entry<Integer, Search>> rows = captureWriter.list(
                DUE,
                row -> Map.entry(row.getInt(1), new Search(row.getLong(2), row.getObject(3, UUID.class))),
                ids,
                links.id(root),
                captureWriter.pipeline().name(),
                Math.max(1, page / 4));
        rows.forEach(row ->
                due.computeIfAbsent(row.getKey(), id -> new ArrayList<>()).add(row.getValue()));
        for (Level level : levels) {
            List<Search> searches = due.get(links.id(level));
            if (searches != null) {
                advance(level, searches, page / rows.size(), roots);
            }
        }
        climb(page, roots);
        mayHavePutOff = !rows.isEmpty()
                || captureWriter.exists("select from relay.fan_outs where level = any (?)", (Object) ids);
        return !rows.isEmpty();
    }

    private void advance(Level level, List<Search> searches, int limit, Consumer<String> roots) {
        List<Links.Parent> found = level.isRoot()
                ? links.roots(root, searches.get(0).after(), limit)
                : links.parents(level, searches, limit);
        int[] counts = new int[searches.size()];
        @Nullable String[] next = new String[searches.size()];
        for (Links.Parent parent : found) {
            reach(level, parent, roots);
            if (++counts[parent.search()] == limit) {
                next[parent.search()] = parent.id().toString();
            }
        }
        long[] values = searches.stream().mapToLong(Search::value).toArray();
        links.run(ADVANCE, values, next, links.id(level), links.id(level));
    }
}
