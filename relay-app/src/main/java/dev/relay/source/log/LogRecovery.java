package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.source.slot.CatchUp;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Rebuilds one pipeline's capture after a gap. The caller holds the setup lock. */
record LogRecovery(Pipeline pipeline, Database primary, Database staging) {
    private static final Logger LOG = LoggerFactory.getLogger(LogRecovery.class);

    /**
     * Replaces the subscription, which clears the gap. The slot and publication are replaced only if they are no use:
     * what is in a slot, or is committed while there is none, is lost to an outbox that deletes its rows.
     *
     * @param missed is first given a condition that holds for every row that may have been missed; none if any may
     */
    void rebuild(Survey survey, Consumer<Optional<String>> missed) {
        Registration registered = requireNonNull(survey.registration());
        Registration.Landmarks old = registered.landmarks();
        boolean sameHistory = old.primaryIdentity().equals(survey.primary().identity())
                && old.primaryTimeline().equals(survey.primary().timeline());
        Findings rights = new Findings();
        new LogPrerequisites(pipeline, primary, staging, rights).checkPublishing(survey.table(), false);
        rights.throwIfAny();
        LogSetup setup = new LogSetup(pipeline, primary, staging);
        setup.rehearse(survey);
        Registry registry = new Registry(staging);
        if (!sameHistory || !survey.hasGap()) {
            // Progress went on being recorded past a gap that only a person knows of.
            registry.forgetProgress(registered);
        }
        registry.beginRecovery(registered);
        // What a swapped-out table still has in the slot is in no table that a backfill reads.
        Slot slot = survey.source().slot();
        boolean flows =
                slot != null && slot.active() && CatchUp.within(LogSetup.CATCH_UP_PATIENCE, primary, registered);
        // A slot that is stuck for no reason in staging may hold a change that can never be applied.
        boolean keepsSlot = survey.hasSoundSlot()
                && (flows
                        || Gaps.inStaging(registered, survey.staging(), survey.queue())
                                .isPresent());
        survey.capture().dropSubscription(staging);
        if (!keepsSlot) {
            Slot.drop(primary, survey.capture().name());
        }
        // Ids commit out of order, so no id marks where the gap began. The transaction that wrote a row does.
        missed.accept(Optional.ofNullable(registry.reread(pipeline.name()).deliveredXid())
                .map(xid -> "age(xmin) between 0 and age('" + xid + "'::xid)"));
        setup.create(keepsSlot ? survey.withoutSubscription() : survey.withoutCapture());
        setup.awaitStreaming();
        setup.settleColumns();
        survey.abandonedSlot(primary, staging).ifPresent(other -> LOG.warn("{}: {}", pipeline.name(), other.advice()));
    }
}
