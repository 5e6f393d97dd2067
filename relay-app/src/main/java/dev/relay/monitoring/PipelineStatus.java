package dev.relay.monitoring;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.PropertyNamingStrategies.SnakeCaseStrategy;
import com.fasterxml.jackson.databind.annotation.JsonNaming;
import dev.relay.staging.Backlog;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One pipeline in {@code relay status}. A figure is null where it could not be read. Each problem ends with its remedy. */
@JsonNaming(SnakeCaseStrategy.class)
@JsonPropertyOrder({"name", "healthy"})
public record PipelineStatus(
        String name,
        @Nullable Long backlog,
        boolean backlogEstimated,
        @Nullable Long oldestAgeSeconds,
        @Nullable Long deadLetters,
        @Nullable Long replicationLagBytes,
        @Nullable Long replicationLagSeconds,
        @Nullable Long walHeldBytes,
        @Nullable Long queueBytes,
        @Nullable Long stagedTotal,
        @Nullable Long removedTotal,
        List<SinkStatus> sinks,
        List<WorkerStatus> workers,
        List<DeadLetterCause> deadLetterCauses,
        List<StageStatus> stages,
        List<String> notes) {

    /** The part of the pipeline's backlog that one sink has yet to get. The age is null while there is none. */
    @JsonNaming(SnakeCaseStrategy.class)
    public record SinkStatus(
            String name,
            long backlog,
            boolean backlogEstimated,
            @Nullable Long oldestAgeSeconds,
            boolean paused) {
        static SinkStatus of(String name, Backlog backlog, boolean paused) {
            Duration age = backlog.oldestAge();
            return new SinkStatus(
                    name, backlog.events(), backlog.estimated(), age == null ? null : age.toSeconds(), paused);
        }
    }

    /** A live worker: its host and process id, its sink, and how many of that sink's lanes it has. */
    public record WorkerStatus(String process, String sink, int lanes) {}

    /** The type is the configuration's, for a source or a sink. The detail names what it reads or writes. */
    public record StageStatus(String id, String type, String detail, List<String> problems) {}

    static PipelineStatus unknown(String name, List<StageStatus> stages) {

        return new PipelineStatus(
                name, null, false, null, null, null, null, null, null, null, null, List.of(), List.of(), List.of(),
                stages, List.of());
    }

    @JsonProperty
    public List<String> problems() {
        return stages.stream()
                .flatMap(stage -> stage.problems().stream())
                .distinct()
                .toList();
    }

    @JsonProperty
    public boolean healthy() {
        return problems().isEmpty();
    }
}
