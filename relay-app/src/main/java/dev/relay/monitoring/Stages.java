package dev.relay.monitoring;

import static java.util.stream.Collectors.joining;

import dev.relay.config.Enrichment;
import dev.relay.config.Pipeline;
import dev.relay.failure.Findings;
import dev.relay.failure.Stage;
import dev.relay.monitoring.PipelineStatus.StageStatus;
import dev.relay.staging.Incidents;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** A pipeline's stages from source to sinks, each collecting the problems that are found there. One thread. */
final class Stages {
    /** The settings that tell one source or sink from another of its type. None of them is a server's address. */
    private static final List<String> NAMING_SETTINGS =
            List.of("table", "include", "topic", "index", "database", "collection", "path", "dialect");

    private record Entry(String type, String detail, Findings findings) {
        Entry(String type, String detail) {
            this(type, detail, new Findings());
        }
    }

    private final Map<Stage, Entry> stages = new LinkedHashMap<>();

    /** Of a pipeline that has left the file, only the stages that get a problem are listed. */
    Stages(Optional<Pipeline> configured) {
        configured.ifPresent(this::layOut);
    }

    private void layOut(Pipeline pipeline) {
        stages.put(Stage.SOURCE, describe(pipeline.source().definition()));
        stages.put(Stage.STAGING, new Entry("", ""));
        stages.put(Stage.WORKERS, new Entry("", ""));
        if (!pipeline.enrichments().isEmpty()) {
            String names = pipeline.enrichments().stream().map(Enrichment::name).collect(joining(", "));
            stages.put(Stage.ENRICHMENT, new Entry("", names));
        }
        pipeline.sinks().forEach(sink -> stages.put(Stage.sink(sink.name()), describe(sink.definition())));
    }

    private static Entry describe(Map<String, Object> definition) {
        return new Entry(
                Objects.toString(definition.get("type"), ""),
                NAMING_SETTINGS.stream()
                        .map(definition::get)
                        .filter(Objects::nonNull)
                        .flatMap(value -> value instanceof Collection<?> values ? values.stream() : Stream.of(value))
                        .map(String::valueOf)
                        .collect(joining(", ")));
    }

    /** A stage that this file does not have, such as a sink that has left it, is added at the end. */
    Findings at(Stage stage) {
        return stages.computeIfAbsent(stage, unknown -> new Entry("", "")).findings();
    }

    List<Incidents.Problem> problems() {
        return stages.entrySet().stream()
                .flatMap(stage -> stage.getValue().findings().problems().stream()
                        .map(text -> new Incidents.Problem(stage.getKey(), text)))
                .toList();
    }

    List<String> warnings() {
        return stages.values().stream()
                .flatMap(stage -> stage.findings().warnings().stream())
                .toList();
    }

    List<StageStatus> list() {
        return stages.entrySet().stream()
                .map(stage -> new StageStatus(
                        stage.getKey().id(),
                        stage.getValue().type(),
                        stage.getValue().detail(),
                        stage.getValue().findings().problems()))
                .toList();
    }
}
