package dev.relay.source.tree;

import static java.util.Objects.requireNonNull;

import dev.relay.staging.CaptureWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One tree's rows of {@code relay.links}, in the capture writer's transaction. A link is a row for each child of its level. */
final class Links {
    private static final String INSERT = """
            insert into relay.links (level, key, slot, child, down, up, digest, root_key)
            select ?, * from unnest(?::uuid[], ?::int2[], ?::int[], ?::int8[], ?::int8[], ?::bytea[], ?::text[])
            """;

    private static final String OR_UPDATE = """
            on conflict (level, key, slot) do update
            set (child, down, up, digest, root_key) = (excluded.child, excluded.down, excluded.up, excluded.digest, excluded.root_key)
            where (links.child, links.down, links.up, links.digest)
                  is distinct from (excluded.child, excluded.down, excluded.up, excluded.digest)
            """;

    /** A row of the level above, found by the search with this index. */
    record Parent(
            int search,
            UUID id,
            @Nullable Long up,
            @Nullable String rootKey) {}

    private final CaptureWriter captureWriter;
    private final Map<String, Integer> ids;

    Links(CaptureWriter captureWriter, Map<String, Integer> ids) {
        this.captureWriter = captureWriter;
        this.ids = ids;
    }

    /** The level's row in {@code relay.tree_levels}. */
    int id(Level level) {
        return requireNonNull(ids.get(level.place()));
    }

    Map<UUID, Link> read(Level level, Collection<UUID> keys) {
        return captureWriter.inTransaction(handle -> {
            try (PreparedStatement select = prepare(handle.getConnection(), """
                    select wanted, slot, down, up, digest, root_key
                    from unnest(?::uuid[]) wanted,
                         lateral (select * from relay.links where level = ? and key = wanted order by slot offset 0) link
                    """, texts(keys), id(level))) {
                Map<UUID, Link> links = new HashMap<>();
                for (ResultSet row = select.executeQuery(); row.next(); ) {
                    UUID key = row.getObject(1, UUID.class);
                    int slot = row.getInt(2);
                    if (slot == 0) {
                        List<@Nullable Long> downs =
                                Arrays.asList(new Long[level.children().size()]);
                        links.put(
                                key, new Link(row.getObject(4, Long.class), downs, row.getBytes(5), row.getString(6)));
                    }
                    Link link = links.get(key);
                    if (link != null && slot < link.downs().size()) {
                        link.downs().set(slot, row.getObject(3, Long.class));
                    }
                }
                return links;
            }
        });
    }

    /** Links that are not {@code known} to be there are added by the cheaper statement. */
    void write(Level level, Map<UUID, Link> links, boolean known) {
        int slots = Math.max(1, level.children().size());
        int count = slots * links.size();
        String[] keys = new String[count];
        short[] numbers = new short[count];
        int[] children = new int[count];
        @Nullable Long[] downs = new Long[count];
        @Nullable Long[] ups = new Long[count];
        byte[][] digests = new byte[count][];
        @Nullable String[] rootKeys = new String[count];
        int at = 0;
        for (Map.Entry<UUID, Link> entry : links.entrySet()) {
            Link link = entry.getValue();
            String key = entry.getKey().toString();
            for (short slot = 0; slot < slots; slot++, at++) {
                keys[at] = key;
                numbers[at] = slot;
                if (!level.children().isEmpty()) {
                    children[at] = id(level.children().get(slot));
                    downs[at] = link.downs().get(slot);
                }
                ups[at] = link.up();
                digests[at] = slot == 0 ? link.digest() : new byte[0];
                rootKeys[at] = link.rootKey();
            }
        }
        if (count > 0) {
            run(INSERT + (known ? OR_UPDATE : ""), id(level), keys, numbers, children, downs, ups, digests, rootKeys);
        }
    }

    void delete(Level level, Collection<UUID> keys) {
        if (!keys.isEmpty()) {
            run("delete from relay.links where level = ? and key = any (?::uuid[])", id(level), texts(keys));
        }
    }

    void deleteAll(Level level) {
        run("delete from relay.links where level = ?", id(level));
    }

    boolean exist(Level level) {
        return captureWriter.exists("select from relay.links where level = ?", id(level));
    }

    /** For each search, the first rows of the level above that hold its value, after its cursor. */
    List<Parent> parents(Level level, List<FanOut.Search> searches, int limit) {
        return parents(
                """
                select n, key, up, root_key
                from unnest(?::int8[], ?::uuid[]) with ordinality search (value, after, n),
                     lateral (select * from relay.links where child = ? and down = value and key >= coalesce(after, ?::uuid)
                                                          and key is distinct from after
                              order by key limit ?) link
                """,
                searches.stream().mapToLong(FanOut.Search::value).toArray(),
                searches.stream().map(search -> text(search.after())).toArray(String[]::new),
                id(level),
                new UUID(0, 0).toString(),
                limit);
    }

    /** The first roots after a cursor. */
    List<Parent> roots(Level root, @Nullable UUID after, int limit) {
        String from = (after == null ? new UUID(0, 0) : after).toString();
        return parents("""
                select 1, key, up, root_key from relay.links
                where level = ? and key %s ?::uuid and slot = 0 order by key limit ?
                """.formatted(after == null ? ">=" : ">"), id(root), from, limit);
    }

    private List<Parent> parents(String sql, Object... arguments) {
        return captureWriter.inTransaction(handle -> {
            try (PreparedStatement select = prepare(handle.getConnection(), sql, arguments)) {
                List<Parent> parents = new ArrayList<>();
                for (ResultSet row = select.executeQuery(); row.next(); ) {
                    parents.add(new Parent(
                            row.getInt(1) - 1,
                            row.getObject(2, UUID.class),
                            row.getObject(3, Long.class),
                            row.getString(4)));
                }
                return parents;
            }
        });
    }

    /** Arrays go to the driver as they are, which sends most of them in binary. */
    void run(String sql, Object... arguments) {
        captureWriter.inTransaction(handle -> {
            try (PreparedStatement statement = prepare(handle.getConnection(), sql, arguments)) {
                return statement.execute();
            }
        });
    }

    private static PreparedStatement prepare(Connection connection, String sql, Object... arguments)
            throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        for (int index = 0; index < arguments.length; index++) {
            statement.setObject(index + 1, arguments[index]);
        }
        return statement;
    }

    private static String[] texts(Collection<UUID> keys) {
        return keys.stream().map(UUID::toString).toArray(String[]::new);
    }

    private static @Nullable String text(@Nullable UUID key) {
        return key == null ? null : key.toString();
    }
}
