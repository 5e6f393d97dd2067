package dev.relay.monitoring;

import dev.relay.failure.Stage;
import dev.relay.monitoring.PipelineStatus.WorkerStatus;
import dev.relay.postgres.Database;
import dev.relay.staging.ProblemReporter;
import java.util.List;
import java.util.Map;

/** The processes that run a pipeline: their live workers, and the problems that they report. */
record LiveWorkers(List<WorkerStatus> workers, Map<String, Stage> reported) {
    static final LiveWorkers NONE = new LiveWorkers(List.of(), Map.of());

    static LiveWorkers of(Database staging, String pipeline) {
        return new LiveWorkers(StatusReader.workers(staging, pipeline), ProblemReporter.reported(staging, pipeline));
    }

    /** A worker that cannot open its sinks has no lease, and shows only by its problem. */
    boolean isEmpty() {
        return workers.isEmpty() && reported.isEmpty();
    }
}
