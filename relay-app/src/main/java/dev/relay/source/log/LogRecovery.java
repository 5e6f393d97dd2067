package dev.relay.source.log;

import static java.util.stream.Collectors.toSet;

import dev.relay.config.Pipeline;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.source.Report;
import dev.relay.source.slot.CatchUp;
import dev.relay.source.slot.Slot;
import dev.relay.staging.DeliveryProgress;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Recording;
import dev.relay.staging.Registration;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rebuilds a log's capture after a gap. It always replaces the subscription, which clears the gap. It replaces the slot
 * and publication only if they are no use, and only once the slot's rows are in the queue: an outbox that deletes its
 * rows has them nowhere else.
 */
record LogRecovery(Pipeline pipeline, Database primary, Database staging, SetupState state, Registration registered) {
    private static final Logger LOG = LoggerFactory.getLogger(LogRecovery.class);

    void prepare() {
        Findings rights = new Findings();
        new LogChecks(pipeline, primary, staging, rights).checkPublishing(state.table(), false);
        rights.throwIfAny();
        setup(state).rehearse();
        if (!isSameDatabase() || registered.gap() == null) {
            // Progress went on being recorded past a gap that only a person knows of.
            new DeliveryProgress(staging).forget(registered);
        }
    }

    void rebuild(Report report) {
        // A new subscription starts at the slot's position, so it repeats what the old one has not confirmed.
        if (state.source().slot() != null && state.source().slot().active()) {
            CatchUp.within(LogSetup.CATCH_UP_TIMEOUT, primary, registered);
        }
        new Subscription(state.capture()).drop(staging);
        boolean keepsSlot = isSlotUsable();
        LogSetup setup = setup(keepsSlot ? state.withoutSubscription() : state.withoutCapture());
        if (keepsSlot) {
            // From here on, nothing that the old columns or filter would fail on enters the slot.
            setup.publish();
        }
        Slot.awaitIdle(primary, registered.capture())
                .filter(slot -> isSameDatabase() && !slot.lost())
                .filter(slot -> !keepsSlot || new ApplyError(primary, staging).isPermanent(registered))
                .ifPresent(slot -> rescue(slot, report));
        if (!keepsSlot) {
            Slot.drop(primary, registered.capture());
        }
        Recording recording = new Recording(staging, pipeline.name());
        recording.restartAfterGap(registered);
        // The backfill is printed before the gap is cleared, so that a crash cannot lose both.
        report.result(
                "once capture is rebuilt, this queues every row that may have been missed and is still in the table, and some that were not:");
        // Ids commit out of order, so no id marks where the gap began. The transaction that wrote a row does.
        report.suggest(
                "backfill",
                new DeliveryProgress(staging)
                        .undelivered(pipeline.name())
                        .map(horizon -> " --where \"" + horizon.condition() + "\"")
                        .orElse(""));
        setup.build();
        recording.includeNewQueue();
        setup.awaitStreaming();
        setup.settleColumns();
        setup.abandonedSlot().ifPresent(other -> LOG.warn("{}: {}", pipeline.name(), other.advice()));
    }

    private LogSetup setup(SetupState from) {
        return new LogSetup(pipeline, primary, staging, from);
    }

    private boolean isSameDatabase() {
        return registered.isOn(state.primary().identity());
    }

    /** Whether the slot still follows the table that was set up, through the publication that setup made. */
    private boolean isSlotUsable() {
        Slot slot = state.source().slot();
        PublicationEntry entry = state.source().entry();
        return slot != null
                && entry.exists()
                && slot.isReadable(state.source().lsn())
                && isSameDatabase()
                && registered.sourceOid() == state.table().oid()
                && entry.isInSamePublication(registered.identity().membership());
    }

    private void rescue(Slot slot, Report report) {
        QueueTable queue = registered.queue();
        staging.execute(queue.createSql(registered.columns()) + queue.createSql(state.columns()));
        Set<String> listed = state.columns().stream()
                .flatMap(column -> Stream.concat(Stream.of(column.name()), column.formerNames().stream()))
                .collect(toSet());
        Predicate<String> wanted = name -> pipeline.log().columns().isEmpty() || listed.contains(name);
        new SlotRescue(primary, staging, registered, wanted).run(slot, report);
    }
}
