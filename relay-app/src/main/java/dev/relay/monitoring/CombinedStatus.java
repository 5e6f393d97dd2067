package dev.relay.monitoring;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.postgres.PostgresUrl;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One status for all of a file's staging databases. One that is down hides nothing of the others. */
public final class CombinedStatus {
    private final Config config;
    private final Map<PostgresUrl, StatusReader> readers;
    private final Supplier<Placement> placements;

    public CombinedStatus(Config config, Function<PostgresUrl, StatusReader> readers, Supplier<Placement> placements) {
        this.config = config;
        this.readers = config.stagings().stream().collect(toMap(url -> url, readers));
        this.placements = placements;
    }

    /** The file's pipelines, then those that have left it. */
    public Status read() {
        if (readers.size() == 1) {
            return readers.values().iterator().next().read(pipeline -> Optional.empty());
        }
        Placement placement = placements.get();
        List<Status> parts = Threads.map(placement.stagings(), staging -> read(staging, placement));
        Map<String, PipelineStatus> pipelines = new HashMap<>();
        Map<String, Long> sizes = new HashMap<>();
        for (int index = 0; index < parts.size(); index++) {
            Placement.Staging staging = placement.stagings().get(index);
            Status part = parts.get(index);
            part.pipelines().stream()
                    .filter(status -> config.find(status.name())
                            .map(Pipeline::staging)
                            .orElse(staging.url())
                            .equals(staging.url()))
                    .forEach(status -> pipelines.putIfAbsent(status.name(), status));
            if (part.stagingBytes() != null) {
                sizes.put(staging.identity(), part.stagingBytes());
            }
        }
        return new Status(
                Stream.concat(
                                config.pipelines().stream().map(Pipeline::name),
                                pipelines.keySet().stream().sorted())
                        .distinct()
                        .map(name -> requireNonNull(pipelines.get(name)))
                        .toList(),
                sizes.values().stream().reduce(Long::sum).orElse(null));
    }

    private Status read(Placement.Staging staging, Placement placement) {
        StatusReader reader = requireNonNull(readers.get(staging.url()));
        Function<Pipeline, Optional<String>> leftBehind = pipeline -> placement
                .formerStaging(pipeline)
                .map(former -> "it is still set up in its former staging, " + former
                        + ", whose events this file does not"
                        + " deliver. Deliver them with the former file, and then run: relay teardown " + pipeline.name()
                        + " --staging " + former);
        try {
            return staging.problem() == null ? reader.read(leftBehind) : reader.unread(staging.problem(), leftBehind);
        } catch (Failure failure) {
            return reader.unread(failure.text(), leftBehind);
        }
    }
}
