package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.source.CaptureState;
import dev.relay.source.Source;
import dev.relay.staging.DeadLetters;
import dev.relay.staging.Pauses;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SinkRecord;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Watches one pipeline until all that its source had committed at the start is delivered, or cannot be. */
public final class Drain {
    private static final Duration POLL = Duration.ofMillis(100);

    /** How long a subscription may fail to stream from a primary that is up. Schema changes take less. */
    private static final Duration STALL = Duration.ofSeconds(60);

    private final Pipeline pipeline;
    private final Source source;
    private final Database staging;
    private final Supplier<Optional<String>> workersStuck;
    private final Interval inspection = new Interval(Duration.ofSeconds(1));

    private @Nullable Predicate<Registration> start;
    private boolean awaitsSweeps = true;
    private @Nullable Long head;
    private @Nullable String shortfall;

    private long lastMoved = System.nanoTime();

    public Drain(Pipeline pipeline, Source source, Database staging, Supplier<Optional<String>> workersStuck) {
        this.pipeline = pipeline;
        this.source = source;
        this.staging = staging;
        this.workersStuck = workersStuck;
    }

    /** Waits, through any outage, for all of them to end. Returns why some fell short. */
    public static List<String> all(List<Drain> drains) {
        List<Drain> open = new ArrayList<>(drains);
        while (true) {
            open.removeIf(Drain::hasEnded);
            if (open.isEmpty()) {
                return drains.stream()
                        .filter(drain -> drain.shortfall != null)
                        .map(drain -> drain.pipeline.name() + ": " + drain.shortfall)
                        .toList();
            }
            Waits.sleep(POLL);
        }
    }

    /** Lets a command wait for the workers of other processes. */
    public record Delivery(Pipeline pipeline, Source source, Database staging) {
        private static final Duration TIMEOUT = Duration.ofMinutes(1);

        /** Returns whether what is committed now has left the queue: false at once if no worker runs. */
        public boolean await() {
            Drain drain = new Drain(pipeline, source, staging, Optional::empty);
            drain.awaitsSweeps = false;
            return !StatusReader.workers(staging, pipeline.name()).isEmpty() && Waits.until(TIMEOUT, drain::hasEnded);
        }
    }

    private boolean hasEnded() {
        try {
            workersStuck.get().ifPresent(Failure::raise);
            Registration registration =
                    new Registry(staging).get(pipeline.name()).agreeingWith(pipeline);
            if (head == null && isStaged(registration)) {
                head = registration.queue().head(staging);
            }
            return head != null && isDelivered(registration, head);
        } catch (Failure failure) {
            if (failure.kind() != Failure.Kind.UNAVAILABLE) {
                shortfall = failure.text();
                return true;
            }
            lastMoved = System.nanoTime();
            return false;
        }
    }

    /** Also true once no more can be expected, with the reason noted. What is staged is still delivered. */
    private boolean isStaged(Registration registration) {
        if (start == null) {
            start = source.present();
        }
        boolean staged = start.test(registration) && !(awaitsSweeps && isSweeping());
        if (staged || inspection.due()) {
            CaptureState state = source.state(registration);
            if (state.streaming() || state.problems().isEmpty()) {
                lastMoved = System.nanoTime();
            }
            boolean stalled = System.nanoTime() - lastMoved > STALL.toNanos();
            shortfall = state.halted() == null && stalled ? state.problems().get(0) : state.halted();
        }
        return staged || shortfall != null;
    }

    private boolean isSnapshotting() {
        return new SnapshotRequests(staging, pipeline.name()).anyPending();
    }

    private boolean isSweeping() {
        return !new Sweeps(staging, pipeline.name()).due().isEmpty();
    }

    private boolean waitsOnlyForPaused(Registration registration, long last) {
        List<String> paused = new Pauses(staging, registration).paused();
        boolean othersHaveAll = !paused.isEmpty()
                && pipeline.sinkNames().stream()
                        .allMatch(sink ->
                                paused.contains(sink) || new SinkRecord(staging, registration, sink).hasPassed(last));
        shortfall = othersHaveAll ? StatusReader.paused(pipeline.name(), paused) : shortfall;
        return othersHaveAll;
    }

    private boolean isDelivered(Registration registration, long last) {
        DeadLetters deadLetters = new DeadLetters(staging, registration);
        if (registration.queue().oldest(staging) <= last || deadLetters.retriesPending()) {
            return waitsOnlyForPaused(registration, last);
        }
        if (shortfall == null && awaitsSweeps && (isSnapshotting() || isSweeping())) {
            // A sink has asked for a snapshot or a sweep during the delivery.
            head = null;
            return false;
        }
        long dead = deadLetters.count();
        if (shortfall == null && dead > 0) {
            shortfall = StatusReader.deadLetters(pipeline.name(), dead);
        }
        return true;
    }
}
