package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.ALWAYS;

import dev.relay.postgres.PostgresUrl;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whole tables: a first copy, then every change. */
public record TablesSource(
        @ConfigKey(choices = "tables") String type,
        PostgresUrl url,

        @ConfigKey(orElse = "*.*", notEmpty = true, recorded = ALWAYS)
        List<NamePattern> include,

        @ConfigKey(optional = true) List<NamePattern> exclude,
        @ConfigKey @Nullable String clusterName,
        @ConfigKey(orElse = "initial") Snapshot snapshot,
        @ConfigKey @Nullable MaskKey maskKey,
        @ConfigKey(name = "tables", optional = true) List<TableRules> rules)
        implements PostgresSource {
    /** Whether sinks get the rows that a table already has when setup adds it, or them, to the pipeline. */
    public enum Snapshot {
        INITIAL,
        NEVER
    }

    @Override
    public boolean copiesExistingRows() {
        return snapshot == Snapshot.INITIAL;
    }

    public Selection tables() {
        return new Selection(include, exclude);
    }

    @Override
    public void check(Setting source) {
        source.optional("cluster_name").ifPresent(name -> name.as(Pipeline::requireName));
        MaskKey.requireFor(
                rules.stream().flatMap(table -> table.mask().values().stream()).toList(), source);
    }
}
