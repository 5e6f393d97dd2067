package dev.relay.source;

import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.staging.Failovers;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One comparison of a capture with what setup recorded. It follows failovers, looks for a gap in staging and then at the
 * source, and records the first that it finds.
 */
public final class Inspection {
    private final Database staging;
    private final List<String> problems = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private final Registration registration;
    private final boolean reachable;
    private @Nullable String gap;
    private @Nullable String halted;

    /** {@code followFailover} returns the record on the source's present timeline, or throws if the source cannot be seen. */
    public Inspection(Database staging, Registration seen, UnaryOperator<Registration> followFailover) {
        this.staging = staging;
        Server stagingServer = Server.of(staging);
        Registration promoted = new Failovers(staging).followStaging(seen, stagingServer);
        Optional<Registration> followed = attempt(() -> followFailover.apply(promoted));
        this.reachable = followed.isPresent();
        this.registration = followed.orElse(promoted);
        this.gap = registration.gap();
        lookForGap(() -> registration.gapInStaging(stagingServer, queueOid()));
    }

    private @Nullable Long queueOid() {
        TableName queue = registration.queue().table();
        return staging.find("""
                select t.oid::int8 from pg_class t join pg_namespace n on n.oid = relnamespace where nspname = ? and relname = ?
                """, Long.class, queue).orElse(null);
    }

    public Registration registration() {
        return registration;
    }

    /** Does nothing once a gap is known. */
    public void lookForGap(Supplier<Optional<String>> search) {
        if (gap == null) {
            gap = search.get().orElse(null);
        }
    }

    public boolean hasGap() {
        return gap != null;
    }

    /** For a reason other than a gap that no row arrives. A gap takes its place. */
    public void halt(String problem) {
        halted = problem;
    }

    public boolean isHalted() {
        return halted != null;
    }

    /** Looks at the source, and then records any gap that has been found. Empty if the source cannot be seen. */
    public <T> Optional<T> atSource(Supplier<T> look) {
        Optional<T> seen = reachable ? attempt(look) : Optional.empty();
        String cause = gap;
        // A role that may only read cannot record the gap, but still reports it.
        if (cause != null
                && (registration.gap() != null
                        || BestEffort.get(() -> new Registry(staging).recordGap(registration, cause))
                                .orElse(true))) {
            halted = registration.gapProblem(cause);
        }
        if (halted != null && !problems.contains(halted)) {
            problems.add(0, halted);
        }
        return seen;
    }

    private <T> Optional<T> attempt(Supplier<T> look) {
        try {
            return Optional.of(look.get());
        } catch (Failure failure) {
            problems.add(failure.text());
            halted = halted == null && failure.kind() != Failure.Kind.UNAVAILABLE ? failure.text() : halted;
            return Optional.empty();
        }
    }

    public void problem(String text) {
        problems.add(text);
    }

    public void note(String text) {
        notes.add(text);
    }

    /** Comes after {@link #atSource}. */
    public CaptureState state(
            boolean streaming, @Nullable Long walHeld, @Nullable Long lag, @Nullable Duration behind) {
        return new CaptureState(halted, problems, notes, streaming, walHeld, lag, behind);
    }
}
