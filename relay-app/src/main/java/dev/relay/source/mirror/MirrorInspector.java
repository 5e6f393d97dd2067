package dev.relay.source.mirror;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.CaptureState;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Failovers;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.Sweeps;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Compares a mirror's capture with what setup built, and records any gap that it finds. */
record MirrorInspector(Database staging, Upstream upstream) {
    private static final Duration COPY_PAUSE = Duration.ofSeconds(5);

    CaptureState state(Registration seen) {
        Server stagingServer = Server.of(staging);
        Registration registration = new Failovers(staging).followStaging(seen, stagingServer);
        String name = registration.name();
        List<String> problems = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        String halted = null;
        Upstream.SourceHealth source = Upstream.SourceHealth.of(null);
        try {
            registration = upstream.followFailover(registration);
            source = upstream.inspect(registration);
            problems.addAll(source.problems());
        } catch (Failure failure) {
            problems.add(failure.text());
            halted = failure.kind() == Failure.Kind.UNAVAILABLE ? null : failure.text();
        }
        String gap = registration.gap() != null
                ? registration.gap()
                : registration
                        .gapInStaging(stagingServer, queueOid(registration))
                        .orElse(source.gap());
        if (gap != null && (registration.gap() != null || new Registry(staging).notesGap(registration, gap))) {
            halted = registration.gapProblem(gap);
            problems.add(0, halted);
        }
        for (Mirrored table :
                staging.query(handle -> Mirrored.all(handle, name)).values()) {
            Optional.ofNullable(table.problem()).ifPresent(problems::add);
            Optional.ofNullable(table.note()).ifPresent(notes::add);
        }
        problems.addAll(staging.query(new Sweeps(name)::problems));
        List<Copies.Copy> copies = staging.query(new Copies(name)::pending);
        if (!copies.isEmpty()) {
            notes.add("copying " + copies.get(0).request().table() + ", with "
                    + copies.get(0).copied() + " rows done"
                    + (copies.size() == 1 ? "." : ", and then " + (copies.size() - 1) + " more."));
        }
        copies.stream()
                .filter(copy -> !copy.request().isAskedByPerson())
                .findFirst()
                .filter(copy -> isOnlyCopyAwaited(seen))
                .ifPresent(copy ->
                        problems.add("sinks lack rows of " + copy.request().table()
                                + ", or have old ones, until it is copied. That needs relay run, and waits for any transaction that is"
                                + " writing on the source or has locked the table. If this lasts, end the oldest."));
        boolean capturing = CaptureWriter.isTaken(staging, name);

        return new CaptureState(halted, problems, notes, capturing, source.walHeld(), source.lag(), source.behind());
    }

    /** With an empty queue, nothing else would show that the sinks are behind. A moment between chunks is no problem. */
    private boolean isOnlyCopyAwaited(Registration registration) {
        return registration.queue().oldest(staging) == Long.MAX_VALUE
                && staging.query(handle -> new Copies(registration.name()).haveStoodStill(handle, COPY_PAUSE));
    }

    private @Nullable Long queueOid(Registration registration) {
        return staging.query(handle -> handle.select(
                                "select to_regclass(?)::oid::int8",
                                registration.queue().table().sql())
                        .mapTo(Long.class)
                        .findOne())
                .orElse(null);
    }
}
