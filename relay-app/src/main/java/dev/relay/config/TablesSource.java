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
        @ConfigKey @Nullable String clusterName)
        implements PostgresSource {
    public Selection tables() {
        return new Selection(include, exclude);
    }

    @Override
    public void check(Setting source) {
        source.optional("cluster_name").ifPresent(name -> name.as(Pipeline::requireName));
    }
}
