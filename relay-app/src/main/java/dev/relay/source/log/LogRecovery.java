package dev.relay.source.log;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.source.Report;
import dev.relay.source.slot.CatchUp;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.Recording;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Rebuilds one pipeline's capture after a gap. The caller holds the setup lock. */
record LogRecovery(Pipeline pipeline, Database primary, Database staging, Report report) {
    private static final Logger LOG = LoggerFactory.getLogger(LogRecovery.class);

    /** With no gap, the subscription may still have the old primary's address. Returns whether it was not streaming. */
    boolean reconnect(Survey survey) {
        Slot slot = survey.source().slot();
        if (slot == null || slot.active()) {
            return false;
        }
        LogSetup setup = new LogSetup(pipeline, primary, staging);
        setup.reconnect(survey);
        setup.awaitStreaming();
        Optional.ofNullable(new Registry(staging).reread(pipeline.name()).gap()).ifPresent(gap -> {
            throw Failure.needsPerson(requireNonNull(survey.registration()).gapProblem(gap));
        });
        report.result(
                "no gap is reported, but the subscription was not streaming. It now has the file's address, and keeps its slot.");
        return true;
    }

    /**
     * Replaces the subscription, which clears the gap. The slot and publication are replaced only if they are no use,
     * and only once the slot's rows are in the queue: an outbox that deletes its rows has them nowhere else.
     */
    void rebuild(Survey survey) {
        Registration registered = requireNonNull(survey.registration());
        Registration.SourceIdentity old = registered.identity();
        boolean sameDatabase = old.primaryIdentity().equals(survey.primary().identity());

        Findings rights = new Findings();
        new LogPrerequisites(pipeline, primary, staging, rights).checkPublishing(survey.table(), false);
        rights.throwIfAny();
        LogSetup setup = new LogSetup(pipeline, primary, staging);
        setup.rehearse(survey);

        Registry registry = new Registry(staging);
        if (!sameDatabase || !survey.hasGap()) {
            // Progress went on being recorded past a gap that only a person knows of.
            new DeliveryProgress(staging).forget(registered);
        }
        registry.beginRecovery(registered);

        // A new subscription starts at the slot's position, so it repeats what the old one has not confirmed.
        if (survey.source().slot() != null && survey.source().slot().active()) {
            CatchUp.within(LogSetup.CATCH_UP_PATIENCE, primary, registered);
        }
        survey.capture().dropSubscription(staging);
        boolean keepsSlot = survey.hasSoundSlot();
        if (keepsSlot) {
            // From here on, nothing that the old columns or filter would fail on enters the slot.
            setup.publish(survey.withoutSubscription());
        }
        Slot.awaitIdle(primary, registered.capture())
                .filter(slot -> sameDatabase && !slot.lost())
                .filter(slot -> !keepsSlot || new ApplyError(primary, staging).isPermanent(registered))
                .ifPresent(slot -> rescue(slot, registered, survey.columns()));
        if (!keepsSlot) {
            Slot.drop(primary, registered.capture());
        }

        new Recording(staging, pipeline.name()).restartAfterGap(registered);

        // The backfill is printed before the gap is cleared, so that a crash cannot lose both.
        report.result(
                "once capture is rebuilt, this queues every row that may have been missed and is still in the table, and some that were not:");
        // Ids commit out of order, so no id marks where the gap began. The transaction that wrote a row does.
        Long xid = registry.reread(pipeline.name()).deliveredXid();
        report.suggest("backfill", xid == null ? "" : " --where \"age(xmin) between 0 and age('" + xid + "'::xid)\"");
        setup.create(keepsSlot ? survey.withoutSubscription() : survey.withoutCapture());
        new Recording(staging, pipeline.name()).includeNewQueue();
        setup.awaitStreaming();
        setup.settleColumns();
        survey.abandonedSlot(primary, staging).ifPresent(other -> LOG.warn("{}: {}", pipeline.name(), other.advice()));
    }

    private void rescue(Slot slot, Registration registered, List<Column> columns) {
        staging.execute(registered.queue().createSql(registered.columns())
                + registered.queue().createSql(columns));
        Set<String> listed = columns.stream()
                .flatMap(column -> Stream.concat(Stream.of(column.name()), column.formerNames().stream()))
                .collect(toSet());
        new SlotRescue(
                        primary,
                        staging,
                        registered,
                        name -> pipeline.log().columns().isEmpty() || listed.contains(name))
                .run(slot, report);
    }
}
