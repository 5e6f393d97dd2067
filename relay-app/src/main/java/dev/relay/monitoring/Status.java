package dev.relay.monitoring;

import com.fasterxml.jackson.databind.PropertyNamingStrategies.SnakeCaseStrategy;
import com.fasterxml.jackson.databind.annotation.JsonNaming;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All of {@code relay status}. It holds no payload and no secret, so it may be served over HTTP.
 *
 * @param stagingBytes the size of the staging databases that could be read, or null if none could
 */
@JsonNaming(SnakeCaseStrategy.class)
public record Status(
        List<PipelineStatus> pipelines, @Nullable Long stagingBytes) {

    public boolean healthy() {
        return pipelines.stream().allMatch(PipelineStatus::healthy);
    }
}
