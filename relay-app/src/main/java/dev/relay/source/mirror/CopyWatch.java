package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.source.Report;
import dev.relay.staging.Copies;
import dev.relay.staging.Heartbeat;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** A command's wait for copies. It does the capturing itself unless another process does. */
final class CopyWatch {
    private static final Duration POLL = Duration.ofMillis(100);

    /** A command does not outlast an outage, as a worker does. What it asked for is kept, and is done later. */
    private static final Duration OUTAGE = Duration.ofSeconds(30);

    private record Setback(Failure failure, long since) {}

    private final Pipeline pipeline;
    private final Database staging;
    private final Upstream upstream;

    private volatile @Nullable Setback setback;

    CopyWatch(Pipeline pipeline, Database staging, Upstream upstream) {
        this.pipeline = pipeline;
        this.staging = staging;
        this.upstream = upstream;
    }

    /** Returns how many rows the chosen copies queued, once all have been asked for and have finished. */
    long await(Predicate<Copies.Copy> chosen, BooleanSupplier allRequested, Report report) {
        Copies copies = new Copies(pipeline.name());
        try (Heartbeat heartbeat = new Heartbeat(staging, "command");
                Capturer capturer = new Capturer(pipeline, staging, heartbeat, upstream, this::note).started();
                Report.Progress bar = report.progress();
                Handle session = staging.open()) {
            boolean requested = false;
            while (true) {
                giveUpIfStuck();
                // Asking reads the source's whole catalog, so it waits until the known copies are done.
                requested = requested
                        || (staging.on(session, copies::pending).stream().noneMatch(chosen)
                                && allRequested.getAsBoolean());
                List<Copies.Copy> ours =
                        staging.on(session, copies::all).stream().filter(chosen).toList();
                long copied = ours.stream().mapToLong(Copies.Copy::copied).sum();
                bar.show(
                        copied,
                        ours.stream()
                                .mapToLong(copy -> copy.finished()
                                        ? copy.copied()
                                        : Math.max(copy.copied(), copy.request().estimate()))
                                .sum());
                if (requested && ours.stream().allMatch(Copies.Copy::finished)) {
                    staging.on(
                            session,
                            handle -> copies.forget(
                                    handle, ours.stream().map(Copies.Copy::id).toList()));
                    Findings errors = new Findings();
                    ours.forEach(copy -> Optional.ofNullable(copy.error()).ifPresent(errors::problem));
                    errors.throwIfAny();
                    return copied;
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
