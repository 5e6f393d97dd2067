package dev.relay.config;

import dev.relay.failure.Failure;
import dev.relay.postgres.PostgresUrl;
import java.util.List;
import java.util.Optional;

/**
 * A whole configuration file.
 *
 * @param maxConnections how many connections a process may keep on each primary, besides those for replication
 */
public record Config(PostgresUrl staging, List<Pipeline> pipelines, int maxConnections) {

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
