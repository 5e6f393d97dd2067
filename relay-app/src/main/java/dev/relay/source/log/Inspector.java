package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.CaptureState;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Compares a capture with what setup built, and records any gap that it finds. */
final class Inspector {
    /** What an inspection saw, for the watch that acts on it. The slot is null unless all is whole. */
    record Sighting(CaptureState state, @Nullable Slot slot, long applyErrors) {}

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Registry registry;

    Inspector(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.registry = new Registry(staging);
    }

    /** An unreachable primary is one of the problems. An unreachable staging is thrown. */
    CaptureState state(Registration registration) {
        return inspect(registration).state();
    }

    Sighting inspect(Registration registration) {
        Capture capture = new Capture(registration.capture());
        TableName table = registration.queue().table();
        StagingSide queue = StagingSide.of(staging, capture, table);
        Optional<String> gap = Optional.ofNullable(registration.gap())
                .or(() -> Gaps.inStaging(registration, Server.of(staging), queue));
        List<String> problems = new ArrayList<>();
        String halted = queue.subscribed() && !queue.enabled()
                ? "the subscription " + capture.name()
                        + " is disabled, so no rows arrive and WAL piles up on the primary. Run relay setup to enable it."
                : null;
        PrimarySide source = null;
        try {
            Server server = Server.of(primary);
            registration.requireSamePrimary(primary, server);
            source = PrimarySide.of(primary, capture, table);
            gap = gap.isPresent() ? gap : Gaps.onPrimary(registration, server, source);
        } catch (Failure failure) {
            problems.add(failure.text());
            halted = halted == null && failure.kind() != Failure.Kind.UNAVAILABLE ? failure.text() : halted;
        }
        boolean whole = gap.isEmpty();
        if (source != null) {
            keepUpWith(registration, source, whole);
        }
        if (gap.isPresent() && (registration.gap() != null || registry.notesGap(registration, gap.get()))) {
            halted = registration.gapProblem(gap.get());
        }
        if (halted != null && !problems.contains(halted)) {
            problems.add(0, halted);
        }
        if (source != null && whole && publishesOtherRows(registration, source)) {
            problems.add("the publication " + capture.name()
                    + " does not have the where and columns that setup recorded. Finish the change with relay setup.");
        }
        Slot slot = source == null ? null : source.slot();
        if (slot == null || slot.lost()) {
            return new Sighting(
                    new CaptureState(halted, problems, List.of(), false, null, null, null), null, queue.applyErrors());
        }
        checkSlot(registration, slot, halted == null, problems);
        return new Sighting(
                new CaptureState(halted, problems, List.of(), slot.active(), slot.walHeld(), slot.lag(), null),
                whole ? slot : null,
                queue.applyErrors());
    }

    /** The two servers cannot change in one transaction, so a setup or a DBA may have changed only one. */
    private boolean publishesOtherRows(Registration registration, PrimarySide source) {
        Membership membership = source.membership();
        return membership != null
                && registration.definition().changesTo(pipeline).isEmpty()
                && !Capture.comment(pipeline.log(), registration.landmarks().sourceOid(), registration.columns())
                        .equals(membership.comment());
    }

    /** A role that may only read staging can still inspect, so a failure to write is let pass. */
    private void keepUpWith(Registration registration, PrimarySide source, boolean whole) {
        Membership membership = source.membership();
        new Findings().check(() -> {
            if (Gaps.primaryWentBack(registration, source) && registration.deliveredXid() != null) {
                registry.forgetProgress(registration);
            }
            if (whole
                    && membership != null
                    && !membership.text().equals(registration.landmarks().membership())) {
                registry.recordMembership(registration, membership.text());
            }
        });
    }

    private void checkSlot(Registration registration, Slot slot, boolean shouldStream, List<String> problems) {
        if (!slot.active() && shouldStream) {
            problems.add(
                    new SchemaFollower(pipeline, primary, staging).isBehind(registration)
                            ? "replication has stopped at a change to the columns of "
                                    + registration.queue().table()
                                    + ". Start relay run, which follows such changes, or run relay setup."
                            : "the subscription " + registration.capture()
                                    + " is not streaming. If this lasts, staging's server log says why;"
                                    + " after a change of address or password, run relay setup.");
        }
        problems.addAll(slot.problems(pipeline.maxWalHeld(), "the subscription"));
    }
}
