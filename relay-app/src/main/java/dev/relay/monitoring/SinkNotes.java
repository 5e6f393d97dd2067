package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.EventStream;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.sink.RestoreWatch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What one pipeline's sinks say of their contents. Only the first reading waits for them, so that a slow sink does not
 * slow a status that is read again and again. Thread-safe.
 */
final class SinkNotes {
    /** {@code problems} are by sink. */
    record Reading(List<String> notes, Map<String, String> problems) {
        static final Reading NONE = new Reading(List.of(), Map.of());
    }

    private final Pipeline pipeline;
    private final Database staging;

    private final Interval refresh = new Interval(Duration.ofSeconds(10));
    private CompletableFuture<Reading> reading = CompletableFuture.completedFuture(Reading.NONE);
    private @Nullable Reading latest;

    SinkNotes(Pipeline pipeline, Database staging) {
        this.pipeline = pipeline;
        this.staging = staging;
    }

    synchronized Reading get(EventStream stream) {
        if (latest != null && reading.isDone()) {
            latest = reading.join();
        }
        if (reading.isDone() && refresh.due()) {
            reading = Threads.supply("notes", () -> read(stream))
                    .exceptionally(
                            fault -> new Reading(List.of(Failure.of(fault).text()), Map.of()));
        }
        if (latest == null) {
            latest = reading.join();
        }
        return latest;
    }

    /** Whether a sink's failure is a problem is for the workers to say. */
    private Reading read(EventStream stream) {
        List<String> notes = new ArrayList<>();
        Map<String, String> problems = new HashMap<>();
        for (SinkConfig sink : pipeline.sinks()) {
            BestEffort.run(() -> {
                RestoreWatch.inspect(sink, stream.origin(), staging)
                        .ifPresent(found -> problems.put(sink.name(), found));
                String subject = "sink " + sink.name() + ": ";
                Destination.of(sink, stream, staging).notes().forEach(note -> notes.add(subject + note));
            });
        }
        return new Reading(notes, problems);
    }
}
