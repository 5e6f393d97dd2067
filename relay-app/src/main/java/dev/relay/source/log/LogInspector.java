package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.CaptureState;
import dev.relay.source.Inspection;
import dev.relay.source.slot.PublicationVersion;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs a log's {@link Inspection}. */
record LogInspector(
        Pipeline pipeline, Database primary, Database staging, SubscriptionRecord record, ApplyError applyError) {
    /** What {@link CaptureWatch} acts on. The slot is null if there is a gap, or it cannot be seen. */
    record Result(CaptureState state, @Nullable Slot slot, long applyErrors) {}

    LogInspector(Pipeline pipeline, Database primary, Database staging) {
        this(
                pipeline,
                primary,
                staging,
                new SubscriptionRecord(staging, pipeline.name()),
                new ApplyError(primary, staging));
    }

    /** An unreachable primary is one of the problems. An unreachable staging is thrown. */
    CaptureState state(Registration registration) {
        return inspect(registration, true).state();
    }

    /** Does not look for the apply worker's error, which would keep the slot from a subscription that is restarting. */
    Result inspect(Registration registration) {
        return inspect(registration, false);
    }

    void requireNoGap(Registration registration) {
        CaptureState state = state(registration);
        if (new Registry(staging).reread(pipeline.name()).gap() != null) {
            throw Failure.needsPerson(requireNonNull(state.halted()));
        }
    }

    private Result inspect(Registration seen, boolean diagnose) {
        Inspection inspection = new Inspection(staging, seen, new LogFailover(primary, staging)::follow);
        Registration registration = inspection.registration();
        String capture = registration.capture();
        StagingSide queue = StagingSide.of(staging, registration.queue());
        inspection.lookForGap(() -> Gaps.inSubscription(registration, queue));
        boolean upgraded = record.isAvailable();
        SubscriptionRecord.State restarts = upgraded ? record.state() : SubscriptionRecord.State.UNKNOWN;
        // The supervisor takes a moment to find out whether an error or a person disabled the subscription.
        boolean disabled = restarts.disabledByHand() || !(restarts.failed() || restarts.supervised());
        if (queue.subscribed() && !queue.enabled() && disabled) {
            inspection.halt("the subscription " + capture
                    + " is disabled, so no rows arrive and WAL piles up on the primary. Run relay setup to enable it.");
        }
        Optional<PrimarySide> source = inspection.atSource(() -> inspectPrimary(inspection, capture, upgraded));
        if (!inspection.hasGap() && source.isPresent() && publishesOtherRows(registration, source.get())) {
            inspection.problem("the publication " + capture
                    + " does not have the where and columns that setup recorded. Finish the change with relay setup.");
        }
        RowWidth.problem(registration.queue().table(), registration.columns()).ifPresent(inspection::note);
        checkRestarts(capture, restarts, inspection);
        Slot slot = source.map(PrimarySide::slot).orElse(null);
        if (slot == null || slot.lost()) {
            return new Result(inspection.state(false, null, null, null), null, queue.applyErrors());
        }
        if (!slot.active() && !inspection.isHalted()) {
            inspection.problem(whyNotStreaming(registration, diagnose ? queue.applyErrors() : 0));
        }
        slot.problems(pipeline.maxWalHeld(), "the subscription").forEach(inspection::problem);
        CaptureState state = inspection.state(slot.active(), slot.walHeld(), slot.lag(), null);
        return new Result(state, inspection.hasGap() ? null : slot, queue.applyErrors());
    }

    private PrimarySide inspectPrimary(Inspection inspection, String capture, boolean upgraded) {
        Registration registration = inspection.registration();
        Server server = registration.requireSamePrimary(primary);
        PrimarySide source = PrimarySide.of(primary, registration.queue());
        inspection.lookForGap(() -> Gaps.onPrimary(pipeline.log(), registration, server, source));
        if (upgraded) {
            inspection.lookForGap(() -> attachedRows(registration, source).or(() -> changedOptions(capture)));
        }
        keepUpWith(registration, source, !inspection.hasGap(), Gaps.primaryWentBack(registration, server, source));
        return source;
    }

    /** The two servers cannot change in one transaction, so a setup or a DBA may have changed only one. */
    private boolean publishesOtherRows(Registration registration, PrimarySide source) {
        return source.entry().exists()
                && registration.definition().changesTo(pipeline).isEmpty()
                && !source.entry().isMadeFor(pipeline.log(), registration);
    }

    /** A role that may only read staging can still inspect, so a failure to write is ignored. */
    private void keepUpWith(Registration registration, PrimarySide source, boolean whole, boolean wentBack) {
        PublicationEntry entry = source.entry();
        BestEffort.run(() -> {
            if (wentBack && registration.deliveredXid() != null) {
                new DeliveryProgress(staging).forget(registration);
            }
            if (whole
                    && entry.exists()
                    && !entry.text().equals(registration.identity().membership())) {
                new Registry(staging).recordMembership(registration, entry.text());
            }
        });
    }

    private Optional<String> changedOptions(String capture) {
        String recorded = record.publicationVersion().orElse(null);
        PublicationVersion now = PublicationVersion.of(primary, capture).orElse(null);
        if (now != null && now.wasAlteredSince(recorded)) {
            return Optional.of("the options of the publication " + capture + " were changed by hand");
        }
        if (now != null && !now.text().equals(recorded)) {
            BestEffort.run(() -> record.recordPublicationVersion(now.text()));
        }
        return Optional.empty();
    }

    /** A partition that is locked, or that Relay's role may not read, is looked at again next time. */
    private Optional<String> attachedRows(Registration registration, PrimarySide source) {
        if (source.partitions().isEmpty()) {
            return Optional.empty();
        }
        Findings failures = new Findings();
        AttachedPartitions attached =
                new AttachedPartitions(primary, record, registration.queue().table());
        Optional<String> gap = failures.find(() -> attached.gap(source.partitions()));
        // The rows may be older than any that have been delivered.
        gap.ifPresent(found -> failures.check(() -> new DeliveryProgress(staging).forget(registration)));
        return gap;
    }

    private static void checkRestarts(String capture, SubscriptionRecord.State restarts, Inspection inspection) {
        if (restarts.supervised() || restarts.disabledByHand()) {
            return;
        }
        String subscription = "the subscription " + capture;
        String remedy = ", since the last relay run did not stop cleanly. Start relay run, or run relay setup.";
        if (restarts.failed()) {
            inspection.problem(subscription
                    + " is disabled after an error, and WAL piles up on the primary. No process restarts it" + remedy);
        } else if (restarts.stopsOnError()) {
            inspection.note(subscription + " would stay disabled if its connection broke, and hold WAL on the primary"
                    + remedy);
        } else if (restarts.fast()) {
            inspection.note(subscription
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
