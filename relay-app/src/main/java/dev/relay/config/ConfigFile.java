package dev.relay.config;

import static java.util.Objects.requireNonNull;

import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Reads relay.yaml. Every mistake is a {@link Failure} of kind USAGE. */
public final class ConfigFile {
    /** An event's waiting sinks are the bits of one long. */
    private static final int MAX_SINKS = 60;

    private static final int DEFAULT_CONNECTIONS = 4;

    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.-]{0,99}");

    static final List<String> KEYS =
            List.of("staging", "pipelines", "max_connections", "max_wal_held", "max_backlog_age");
    static final List<String> PIPELINE_KEYS =
            List.of("staging", "source", "enrich", "sinks", "max_rate", "max_wal_held", "max_backlog_age");

    private final Map<String, SinkType<?>> sinkTypes = new LinkedHashMap<>();

    public ConfigFile(List<? extends SinkType<?>> sinkTypes) {
        sinkTypes.forEach(type -> this.sinkTypes.put(type.name(), type));
    }

    public Config read(Path file, Map<String, String> environment) {
        return parse(file.toString(), YamlFile.text(file), environment);
    }

    /** Errors call the text by the given name. */
    public Config parse(String file, String text, Map<String, String> environment) {
        try {
            return config(new Setting(file, environment, "", 1, YamlFile.compose(file, text)));
        } catch (Failure mistake) {
            throw Failure.usage(mistake.text() + YamlFile.invisibleSpace(text));
        }
    }

    private Config config(Setting root) {
        root.allow(KEYS);
        PostgresUrl staging =
                root.optional("staging").map(url -> url.as(PostgresUrl::parse)).orElse(null);
        if (!root.entries().containsKey("pipelines")) {
            throw root.error("needs \"pipelines\"");
        }
        List<Pipeline> pipelines = new ArrayList<>();
        root.optional("pipelines").map(Setting::entries).orElse(Map.of()).forEach((name, setting) -> {
            Pipeline pipeline = pipeline(name, setting, root);
            for (Pipeline other : pipelines) {
                if (other.source() instanceof LogSource theirs
                        && pipeline.source() instanceof LogSource ours
                        && theirs.table().equals(ours.table())
                        && other.isStagedIn(pipeline.staging())) {
                    throw setting.error(
                            "reads a table named " + ours.table() + ", as " + other.name()
                                    + " does, and their rows would share one queue. Give this pipeline a staging database of its own, with"
                                    + " \"staging:\" beside its \"source:\". If both read the same table, put all the sinks in one pipeline instead");
                }
            }
            pipelines.add(pipeline);
        });
        if (staging == null && pipelines.isEmpty()) {
            throw root.error("needs \"staging\"");
        }
        return new Config(
                staging,
                List.copyOf(pipelines),
                root.optional("max_connections").map(ConfigFile::maxConnections).orElse(DEFAULT_CONNECTIONS));
    }

    private static int maxConnections(Setting setting) {
        int connections = setting.as(Quantities::count);
        if (connections < 2) {
            throw setting.error("must be at least 2: one connection reads, and another ends that read if the"
                    + " application waits for its locks");
        }
        return connections;
    }

    private Pipeline pipeline(String name, Setting pipeline, Setting root) {
        if (!NAME.matcher(name).matches()) {
            throw pipeline.error(
                    "needs a name of at most 100 letters, digits, dots, dashes and underscores, with no spaces");
        }
        pipeline.allow(PIPELINE_KEYS);
        SourceConfig source = source(pipeline.required("source"));
        List<Enrichment> enrichments =
                pipeline.optional("enrich").map(Setting::entries).orElse(Map.of()).entrySet().stream()
                        .map(entry -> Enrichment.read(entry.getKey(), entry.getValue()))
                        .toList();
        if (source instanceof MongoSource && !enrichments.isEmpty()) {
            throw pipeline.required("enrich")
                    .error("runs SQL on a PostgreSQL source, and this one is MongoDB. Remove it");
        }
        return new Pipeline(
                name,
                inherited("staging", PostgresUrl::parse, pipeline, root)
                        .orElseThrow(() -> pipeline.error("needs \"staging\", here or at the top of the file")),
                source,
                enrichments,
                sinks(pipeline.required("sinks"), source),
                pipeline.optional("max_rate")
                        .map(rate -> rate.as(Quantities::count))
                        .orElse(null),
                inherited("max_wal_held", Quantities::bytes, pipeline, root).orElse(1L << 30),
                inherited("max_backlog_age", Quantities::duration, pipeline, root)
                        .orElse(Duration.ofMinutes(15)));
    }

    /** The pipeline's own setting, or else the file's. A mistake in either is reported. */
    private static <T> Optional<T> inherited(String key, Function<String, T> parser, Setting pipeline, Setting root) {
        Optional<T> fallback = root.optional(key).map(setting -> setting.as(parser));
        return pipeline.optional(key).map(setting -> setting.as(parser)).or(() -> fallback);
    }

    private static SourceConfig source(Setting source) {
        return switch (source.type("log", "tables", "mongodb")) {
            case "mongodb" -> MongoSource.read(source);
            case "log" -> LogSource.read(source);
            default -> TablesSource.read(source);
        };
    }

    private SinkConfig sink(Setting sink) {
        String type = sink.type(sinkTypes.keySet().toArray(String[]::new));
        return requireNonNull(sinkTypes.get(type)).reader().apply(sink);
    }

    private List<SinkConfig> sinks(Setting list, SourceConfig source) {
        if (list.items().isEmpty() || list.items().size() > MAX_SINKS) {
            throw list.error("must list 1 to " + MAX_SINKS + " sinks");
        }
        Map<String, SinkConfig> sinks = new LinkedHashMap<>();
        for (Setting item : list.items()) {
            SinkConfig sink = sink(item);
            sink.validationError(source).ifPresent(problem -> {
                throw item.error(problem);
            });
            if (sinks.put(sink.name(), sink) != null) {
                throw item.error("is a second sink called \"" + sink.name() + "\". Give it a name of its own");
            }
        }
        return List.copyOf(sinks.values());
    }

    static String name(String text) {
        if (!NAME.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "must be at most 100 letters, digits, dots, dashes and underscores, with no spaces");
        }
        return text;
    }
}
