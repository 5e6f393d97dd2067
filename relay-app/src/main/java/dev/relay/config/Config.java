package dev.relay.config;

import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A whole configuration file.
 *
 * @param staging for the pipelines that name none of their own
 * @param maxConnections how many connections a process may keep on each primary, besides those for replication
 */
public record Config(@Nullable PostgresUrl staging, List<Pipeline> pipelines, int maxConnections) {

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
        return new Config(
                url,
                pipelines.stream()
                        .filter(pipeline -> pipeline.staging().equals(url))
                        .toList(),
                maxConnections);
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
