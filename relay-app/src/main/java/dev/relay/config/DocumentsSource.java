package dev.relay.config;

import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A document for each row of a root table, with the rows of other tables embedded in it. */
public record DocumentsSource(
        @ConfigKey(choices = "documents") String type,
        PostgresUrl url,
        @ConfigKey TableName table,
        List<String> columns,
        List<String> excludeColumns,
        Map<String, Mask> mask,
        @Nullable String where,
        @ConfigKey(optional = true) List<Embed> embed,
        @ConfigKey @Nullable MaskKey maskKey,
        @ConfigKey @Nullable String clusterName)
        implements PostgresSource, RowRules {
    /** Each embed is a subquery in the statement that builds a document, and costs staging a link for each row. */
    public static final int MAX_EMBEDS = 100;

    public static final int MAX_DEPTH = 10;

    /** The root, then every other table of the tree, each once. */
    public List<TableName> tables() {
        Stream<TableName> embedded = allEmbeds()
                .flatMap(each -> Stream.concat(
                        Stream.ofNullable(each.through()).map(Embed.Through::table), Stream.of(each.table())));
        return Stream.concat(Stream.of(table), embedded).distinct().toList();
    }

    /** The capture that the documents need. It has no rules, since one table may have other rules in each place. */
    public TablesSource captured() {
        List<NamePattern> include =
                tables().stream().map(name -> NamePattern.parse(name.sql())).toList();
        return new TablesSource(
                "tables", url, include, List.of(), clusterName, TablesSource.Snapshot.INITIAL, null, List.of());
    }

    private Stream<Embed> allEmbeds() {
        return embed.stream().flatMap(Embed::withDescendants);
    }

    @Override
    public boolean hasEnvelopes() {
        return false;
    }

    @Override
    public void check(Setting source) {
        source.optional("cluster_name").ifPresent(name -> name.as(Pipeline::requireName));
        Stream<Mask> masks =
                Stream.<RowRules>concat(Stream.of(this), allEmbeds()).flatMap(rules -> rules.mask().values().stream());
        MaskKey.requireFor(masks.toList(), source);
        if (allEmbeds().count() > MAX_EMBEDS) {
            throw source.error("has more than " + MAX_EMBEDS + " embeds. Split it into several pipelines");
        }
    }
}
