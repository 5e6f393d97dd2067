package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.source.Report;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.SnapshotRequests;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A command's wait for snapshots. The command runs capture itself, unless another process does. */
final class SnapshotWait {
    private static final Duration POLL = Duration.ofMillis(100);

    /** A command gives up after an outage this long, where a worker would wait. Its requests are kept, and are served later. */
    private static final Duration OUTAGE = Duration.ofSeconds(30);

    private record Setback(Failure failure, long since) {}

    private final Pipeline pipeline;
    private final Database staging;
    private final Mirror mirror;

    private volatile @Nullable Setback setback;

    SnapshotWait(Pipeline pipeline, Database staging, Mirror mirror) {
        this.pipeline = pipeline;
        this.staging = staging;
        this.mirror = mirror;
    }

    /** Returns how many rows the chosen snapshots queued, once all have been asked for and have finished. */
    long await(Predicate<SnapshotRequests.Task> chosen, BooleanSupplier allRequested, Report report) {
        SnapshotRequests snapshots = mirror.snapshots;
        try (Heartbeat heartbeat = new Heartbeat(staging, "command");
                Capturer capturer = new Capturer(pipeline, staging, heartbeat, mirror, this::note).started();
                Report.Progress bar = report.progress()) {
            boolean requested = false;
            while (true) {
                giveUpIfStuck();
                // Asking reads the source's whole catalog, so it waits until the known snapshots are done.
                requested =
                        requested || (snapshots.pending().stream().noneMatch(chosen) && allRequested.getAsBoolean());
                List<SnapshotRequests.Task> ours =
                        snapshots.all().stream().filter(chosen).toList();
                long queued =
                        ours.stream().mapToLong(SnapshotRequests.Task::queued).sum();
                bar.show(
                        queued,
                        ours.stream()
                                .mapToLong(SnapshotRequests.Task::expectedRows)
                                .sum());
                if (requested && ours.stream().allMatch(SnapshotRequests.Task::finished)) {
                    snapshots.forget(
                            ours.stream().map(SnapshotRequests.Task::id).toList());
                    Findings errors = new Findings();
                    ours.forEach(task -> Optional.ofNullable(task.error()).ifPresent(errors::problem));
                    errors.throwIfAny();
                    return queued;
                }
                Waits.sleep(POLL);
            }
        }
    }

    private void note(Optional<Failure> failure) {
        Setback last = setback;
        setback = failure.map(found -> new Setback(found, last == null ? System.nanoTime() : last.since()))
                .orElse(null);
    }

    private void giveUpIfStuck() {
        Setback last = setback;
        if (last != null
                && (last.failure().kind() != Failure.Kind.UNAVAILABLE
                        || System.nanoTime() - last.since() > OUTAGE.toNanos())) {
            throw last.failure();
        }
    }
}
