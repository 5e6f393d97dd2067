package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.CaptureState;
import dev.relay.source.slot.PublicationVersion;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Failovers;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Compares a capture with what setup built, and records any gap that it finds. */
final class Inspector {
    /** What an inspection saw, for the watch that acts on it. The slot is null unless all is whole. */
    record Inspection(CaptureState state, @Nullable Slot slot, long applyErrors) {}

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Registry registry;
    private final SubscriptionRecord record;
    private final ApplyError applyError;

    Inspector(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.registry = new Registry(staging);
        this.record = new SubscriptionRecord(staging, pipeline.name());
        this.applyError = new ApplyError(primary, staging);
    }

    /** An unreachable primary is one of the problems. An unreachable staging is thrown. */
    CaptureState state(Registration registration) {
        return inspect(registration, true).state();
    }

    /** Does not look for the apply worker's error, which would keep the slot from a subscription that is restarting. */
    Inspection inspect(Registration registration) {
        return inspect(registration, false);
    }

    private Inspection inspect(Registration seen, boolean diagnose) {
        Server stagingServer = Server.of(staging);
        Registration registration = new Failovers(staging).followStaging(seen, stagingServer);
        Capture capture = new Capture(registration.capture());
        TableName table = registration.queue().table();
        StagingSide queue = StagingSide.of(staging, capture, table);
        Optional<String> gap = registration.gap() != null
                ? Optional.of(registration.gap())
                : Gaps.inStaging(registration, stagingServer, queue);
        List<String> problems = new ArrayList<>();
        boolean upgraded = record.isAvailable();
        SubscriptionRecord.State restarts = upgraded ? record.state() : SubscriptionRecord.State.UNKNOWN;
        // A supervisor needs a moment to tell an error from a person.
        boolean disabled = restarts.disabledByHand() || !(restarts.failed() || restarts.supervised());
        String halted = queue.subscribed() && !queue.enabled() && disabled
                ? "the subscription " + capture.name()
                        + " is disabled, so no rows arrive and WAL piles up on the primary. Run relay setup to enable it."
                : null;
        PrimarySide source = null;
        boolean wentBack = false;
        try {
            Server server = Server.of(primary);
            registration.requireSamePrimary(primary, server);
            registration = new LogFailover(primary, staging).follow(registration, server);
            source = PrimarySide.of(primary, capture, table);
            wentBack = Gaps.primaryWentBack(registration, server, source);
            gap = registration.gap() != null ? Optional.of(registration.gap()) : gap;
            gap = gap.isPresent() ? gap : Gaps.onPrimary(pipeline.log(), registration, server, source);
            gap = gap.isPresent() || !upgraded
                    ? gap
                    : attachedRows(registration, source).or(() -> changedOptions(capture));
        } catch (Failure failure) {
            problems.add(failure.text());
            halted = halted == null && failure.kind() != Failure.Kind.UNAVAILABLE ? failure.text() : halted;
        }
        boolean whole = gap.isEmpty();
        if (source != null) {
            keepUpWith(registration, source, whole, wentBack);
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
        List<String> notes = new ArrayList<>();
        RowWidth.problem(table, registration.columns()).ifPresent(notes::add);
        checkRestarts(capture, restarts, problems, notes);
        Slot slot = source == null ? null : source.slot();
        if (slot == null || slot.lost()) {
            return new Inspection(
                    new CaptureState(halted, problems, notes, false, null, null, null), null, queue.applyErrors());
        }
        if (!slot.active() && halted == null) {
            problems.add(whyNotStreaming(registration, diagnose ? queue.applyErrors() : 0));
        }
        problems.addAll(slot.problems(pipeline.maxWalHeld(), "the subscription"));
        return new Inspection(
                new CaptureState(halted, problems, notes, slot.active(), slot.walHeld(), slot.lag(), null),
                whole ? slot : null,
                queue.applyErrors());
    }

    /** The two servers cannot change in one transaction, so a setup or a DBA may have changed only one. */
    private boolean publishesOtherRows(Registration registration, PrimarySide source) {
        Membership membership = source.membership();
        return membership != null
                && registration.definition().changesTo(pipeline).isEmpty()
                && !Capture.comment(pipeline.log(), registration.identity().sourceOid(), registration.columns())
                        .equals(membership.comment());
    }

    /** A role that may only read staging can still inspect, so a failure to write is let pass. */
    private void keepUpWith(Registration registration, PrimarySide source, boolean whole, boolean wentBack) {
        Membership membership = source.membership();
        new Findings().check(() -> {
            if (wentBack && registration.deliveredXid() != null) {
                new DeliveryProgress(staging).forget(registration);
            }
            if (whole
                    && membership != null
                    && !membership.text().equals(registration.identity().membership())) {
                registry.recordMembership(registration, membership.text());
            }
        });
    }

    private Optional<String> changedOptions(Capture capture) {
        String recorded = record.publicationVersion().orElse(null);
        PublicationVersion now = PublicationVersion.of(primary, capture.name()).orElse(null);
        if (now != null && now.wasAlteredSince(recorded)) {
            return Optional.of("the options of the publication " + capture.name() + " were changed by hand");
        }
        if (now != null && !now.text().equals(recorded)) {
            new Findings().check(() -> record.recordPublicationVersion(now.text()));
        }
        return Optional.empty();
    }

    /** A partition that is locked, or that Relay's role may not read, is looked at again next time. */
    private Optional<String> attachedRows(Registration registration, PrimarySide source) {
        if (source.partitions().isEmpty()) {
            return Optional.empty();
        }
        Findings failures = new Findings();
        Optional<String> gap = failures.attempt(() -> new AttachedPartitions(
                                primary, record, registration.queue().table())
                        .gap(source.partitions()))
                .flatMap(found -> found);
        // The rows may be older than any that have been delivered.
        gap.ifPresent(found -> failures.check(() -> new DeliveryProgress(staging).forget(registration)));
        return gap;
    }

    private static void checkRestarts(
            Capture capture, SubscriptionRecord.State restarts, List<String> problems, List<String> notes) {
        if (restarts.supervised() || restarts.disabledByHand()) {
            return;
        }
        String subscription = "the subscription " + capture.name();
        String remedy = ", since the last relay run did not stop cleanly. Start relay run, or run relay setup.";
        if (restarts.failed()) {
            problems.add(subscription
                    + " is disabled after an error, and WAL piles up on the primary. No process restarts it" + remedy);
        } else if (restarts.stopsOnError()) {
            notes.add(subscription + " would stay disabled if its connection broke, and hold WAL on the primary"
                    + remedy);
        } else if (restarts.fast()) {
            notes.add(subscription
                    + " restarts without waiting for staging's disk, so a crash could lose rows. Run relay setup.");
        }
    }

    private String whyNotStreaming(Registration registration, long applyErrors) {
        if (new SchemaFollower(pipeline, primary, staging).isBehind(registration)) {
            return "replication has stopped at a change to the columns of "
                    + registration.queue().table()
                    + ". Start relay run, which follows such changes, or run relay setup.";
        }
        return "the subscription " + registration.capture() + " is not streaming"
                + applyError
                        .find(registration, applyErrors)
                        .map(cause -> ": " + cause)
                        .orElse(". If this lasts, staging's server log says why;"
                                + " after a change of address or password, run relay setup.");
    }
}
