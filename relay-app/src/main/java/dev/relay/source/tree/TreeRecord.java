package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Queries;
import dev.relay.staging.Registration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/** One pipeline's rows of {@code relay.trees} and {@code relay.tree_levels}, whose migration explains each field. */
record TreeRecord(Queries staging, String pipeline) {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** The ids are those of the levels, by their places. */
    record Stored(Tree tree, Map<String, Integer> ids, long schema) {
        /** As events name it. */
        TableSchema document() {
            return tree.document().stored(tree.document().table(), schema);
        }
    }

    /** What a worker asks before each batch. The version changes with the tree. */
    record Standing(
            String version, String definition, @Nullable String problem) {
        boolean isFor(Registration registration) {
            return definition.equals(digest(registration));
        }
    }

    private static String digest(Registration registration) {
        return Registration.digest(registration.definition().yaml());
    }

    Optional<Standing> standing() {
        return staging.find(
                "select version, definition, problem from relay.trees where pipeline = ?",
                row -> new Standing(row.getString(1), row.getString(2), row.getString(3)),
                pipeline);
    }

    /** Setup asks before it has migrated staging. */
    Optional<Stored> read() {
        return !staging.one("select to_regclass('relay.trees') is not null", boolean.class)
                ? Optional.empty()
                : staging.find("select tree from relay.trees where pipeline = ?", String.class, pipeline)
                        .map(json -> Uncheck.get(() -> JSON.readValue(json, Stored.class)));
    }

    /** Levels that have left the tree take their links along. */
    Stored store(Tree tree, long schema, Registration registration) {
        String[] places = tree.levels().stream().map(Level::place).toArray(String[]::new);
        staging.update("delete from relay.tree_levels where pipeline = ? and place <> all (?)", pipeline, places);
        staging.update("""
                insert into relay.tree_levels (pipeline, place)
                select ?, unnest(?) except select pipeline, place from relay.tree_levels
                """, pipeline, places);
        Map<String, Integer> ids = new HashMap<>();
        staging.list(
                        "select place, id from relay.tree_levels where pipeline = ?",
                        row -> Map.entry(row.getString(1), row.getInt(2)),
                        pipeline)
                .forEach(level -> ids.put(level.getKey(), level.getValue()));
        Stored stored = new Stored(tree, ids, schema);
        staging.update(
                """
                insert into relay.trees (pipeline, definition, tree) values (?, ?, ?)
                on conflict (pipeline) do update
                set definition = excluded.definition, tree = excluded.tree, version = excluded.version, problem = null
                """, pipeline, digest(registration), JSON.valueToTree(stored).toString());
        return stored;
    }

    /** A level that has lost children has rows of links to spare. */
    void trimLinks(Stored now, Tree earlier) {
        for (Level level : now.tree().levels()) {
            int slots = Math.max(1, level.children().size());
            if (earlier.levels().stream()
                    .anyMatch(old ->
                            old.place().equals(level.place()) && old.children().size() > slots)) {
                staging.update(
                        "delete from relay.links where level = ? and slot >= ?",
                        requireNonNull(now.ids().get(level.place())),
                        slots);
            }
        }
    }

    /** What users are told of a tree that does not fit the tables. */
    static String halted(String problem) {
        return "no document is sent until the tables fit the file again: " + problem;
    }

    void recordProblem(String problem) {
        staging.update("update relay.trees set problem = ? where pipeline = ?", problem, pipeline);
    }

    /** Whether some changes have yet to mark all their documents. */
    boolean hasFanOuts() {
        return staging.exists(
                "select from relay.fan_outs join relay.tree_levels on id = level where pipeline = ?", pipeline);
    }
}
