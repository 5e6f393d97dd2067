package dev.relay.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A member of a document that holds rows of another table. Its match maps columns of the level above to its own. */
public record Embed(
        String name,
        @ConfigKey TableName table,
        @ConfigKey @Nullable Through through,
        @ConfigKey Map<String, String> match,
        @ConfigKey(orElse = "false") boolean many,
        @ConfigKey(optional = true) List<String> orderBy,
        List<String> columns,
        List<String> excludeColumns,
        Map<String, Mask> mask,
        @Nullable String where,
        @ConfigKey(optional = true) List<Embed> embed)
        implements Section.Named, RowRules {
    /** PostgreSQL would cut a longer name. */
    private static final int MAX_NAME_BYTES = 63;

    /** A link table, which stands between an embed and the level above it. */
    public record Through(
            @ConfigKey TableName table,
            @ConfigKey Map<String, String> match,
            @ConfigKey @Nullable String where) implements Section {
        @Override
        public void check(Setting through) {
            requireMatch(match, through);
        }
    }

    Stream<Embed> withDescendants() {
        return Stream.concat(Stream.of(this), embed.stream().flatMap(Embed::withDescendants));
    }

    private int depth() {
        return 1 + embed.stream().mapToInt(Embed::depth).max().orElse(0);
    }

    @Override
    public void check(Setting section) {
        requireMatch(match, section);
        if (name.isEmpty() || name.contains("\0") || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw section.error("needs a name of 1 to " + MAX_NAME_BYTES + " bytes, like a column's");
        }
        if (!many && section.optional("order_by").isPresent()) {
            throw section.required("order_by").error("orders an array. Add many: true, or remove it");
        }
        if (depth() > DocumentsSource.MAX_DEPTH) {
            throw section.error(
                    "is too deep: embeds can be nested " + DocumentsSource.MAX_DEPTH + " levels. Remove the deepest");
        }
    }

    private static void requireMatch(Map<String, String> match, Setting section) {
        if (match.isEmpty()) {
            throw section.required("match").error("is empty. Write {column_of_the_level_above: column_of_this_table}");
        }
    }
}
