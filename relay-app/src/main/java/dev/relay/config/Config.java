package dev.relay.config;

import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A whole configuration file. */
public record Config(
        @ConfigKey @Nullable PostgresUrl staging,
        @ConfigKey(orElse = "4") int maxConnections,
        @ConfigKey(orElse = "1GB") long maxWalHeld,
        @ConfigKey(orElse = "15min") Duration maxBacklogAge,
        @ConfigKey(optional = true) List<Pipeline> pipelines)
        implements Section {
    @Override
    public void check(Setting file) {
        if (!file.entries().containsKey("pipelines")) {
            throw file.error("needs \"pipelines\"");
        }
        if (staging == null && pipelines.isEmpty()) {
            throw file.error("needs \"staging\"");
        }
        if (maxConnections < 2) {
            throw file.required("max_connections")
                    .error("must be at least 2: one connection reads, and another ends that read if the"
                            + " application waits for its locks");
        }
        for (Pipeline pipeline : pipelines) {
            for (Pipeline other : pipelines.subList(0, pipelines.indexOf(pipeline))) {
                if (other.source() instanceof LogSource theirs
                        && pipeline.source() instanceof LogSource ours
                        && theirs.table().equals(ours.table())
                        && other.isStagedIn(pipeline.staging())) {
                    throw file.required("pipelines")
                            .required(pipeline.name())
                            .error(
                                    "reads a table named " + ours.table() + ", as " + other.name()
                                            + " does, and their rows would share one queue. Give this pipeline a staging database of its own, with"
                                            + " \"staging:\" beside its \"source:\". If both read the same table, put all the sinks in one pipeline instead");
                }
            }
        }
    }

    /** Every staging that the file names. There is at least one. */
    public List<PostgresUrl> stagings() {
        return Stream.concat(Stream.ofNullable(staging), pipelines.stream().map(Pipeline::staging))
                .distinct()
                .toList();
    }

    public boolean hasOwnStagings() {
        return pipelines.stream().anyMatch(pipeline -> !pipeline.staging().equals(staging));
    }

    /** The part of the file that uses this staging. */
    public Config in(PostgresUrl url) {
        List<Pipeline> staged = pipelines.stream()
                .filter(pipeline -> pipeline.staging().equals(url))
                .toList();
        return new Config(url, maxConnections, maxWalHeld, maxBacklogAge, staged);
    }

    public Config with(List<Pipeline> others) {
        return new Config(staging, maxConnections, maxWalHeld, maxBacklogAge, others);
    }

    public Optional<Pipeline> find(String name) {
        return pipelines.stream()
                .filter(pipeline -> pipeline.name().equals(name))
                .findAny();
    }

    public Pipeline pipeline(String name) {
        return find(name)
                .orElseThrow(() -> Failure.usage("the configuration has no pipeline \"" + name + "\". "
                        + Spelling.hint(
                                name, pipelines.stream().map(Pipeline::name).toList())));
    }
}
