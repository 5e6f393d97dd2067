package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.postgres.PostgresUrl;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One source, and where its events go. The rate is in events a second to each sink, and the WAL is in bytes. */
public record Pipeline(
        String name,
        @ConfigKey(orElseKey = "staging", recorded = NEVER) PostgresUrl staging,
        @ConfigKey SourceConfig source,
        @ConfigKey @Nullable Integer maxRate,
        @ConfigKey(name = "enrich", optional = true) List<Enrichment> enrichments,
        @ConfigKey List<SinkConfig> sinks,

        @ConfigKey(orElseKey = "max_wal_held", recorded = NEVER)
        long maxWalHeld,

        @ConfigKey(orElseKey = "max_backlog_age", recorded = NEVER)
        Duration maxBacklogAge)
        implements Section {
    /** An event's waiting sinks are the bits of one long. */
    private static final int MAX_SINKS = 60;

    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.-]{0,99}");
    private static final String NAME_RULE = "at most 100 letters, digits, dots, dashes and underscores, with no spaces";

    @Override
    public void check(Setting pipeline) {
        if (!NAME.matcher(name).matches()) {
            throw pipeline.error("needs a name of " + NAME_RULE);
        }
        if (source instanceof MongoSource && !enrichments.isEmpty()) {
            throw pipeline.required("enrich")
                    .error("runs SQL on a PostgreSQL source, and this one is MongoDB. Remove it");
        }
        if (source instanceof DocumentsSource && !enrichments.isEmpty()) {
            throw pipeline.required("enrich").error("would go stale in a document. Use the source's embed instead");
        }
        if (sinks.isEmpty() || sinks.size() > MAX_SINKS) {
            throw pipeline.required("sinks").error("must list 1 to " + MAX_SINKS + " sinks");
        }
        for (int index = 0; index < sinks.size(); index++) {
            SinkConfig sink = sinks.get(index);
            Setting item = pipeline.required("sinks").items().get(index);
            item.optional("name").ifPresent(given -> given.as(Pipeline::requireName));
            sink.validationError(source).ifPresent(problem -> {
                throw item.error(problem);
            });
            if (sinkNames().indexOf(sink.name()) < index) {
                throw item.error("is a second sink called \"" + sink.name() + "\". Give it a name of its own");
            }
        }
    }

    /** Sinks and clusters are named by the same rule as pipelines. */
    static String requireName(String text) {
        if (!NAME.matcher(text).matches()) {
            throw new IllegalArgumentException("must be " + NAME_RULE);
        }
        return text;
    }

    /** Whether the address names its staging database, with whatever role. */
    public boolean isStagedIn(PostgresUrl url) {
        return staging.server().equals(url.server()) && staging.database().equals(url.database());
    }

    public List<String> sinkNames() {
        return sinkNamesWhere(sink -> true);
    }

    public List<String> sinkNamesWhere(Predicate<SinkConfig> chosen) {
        return sinks.stream().filter(chosen).map(SinkConfig::name).toList();
    }

    /** The source, for code that only {@code log} pipelines reach. */
    public LogSource log() {
        return (LogSource) source;
    }
}
