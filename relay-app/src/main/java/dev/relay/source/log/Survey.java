package dev.relay.source.log;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.LogShape;
import dev.relay.event.Origin;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.slot.AbandonedSlot;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Everything that setup looks at before it changes anything.
 *
 * @param registration null for a new pipeline
 * @param columns what the queue is to have
 */
record Survey(
        Pipeline pipeline,
        Server primary,
        Server staging,
        Capture capture,
        SourceTable table,
        PrimarySide source,
        StagingSide queue,
        @Nullable Registration registration,
        List<Column> columns,
        List<String> idColumns) {

    /** Adds what Relay's roles lack for the steps that setup has left to take. */
    void checkRights(Database primaryDatabase, Database stagingDatabase, Findings findings) {
        LogPrerequisites prerequisites = new LogPrerequisites(pipeline, primaryDatabase, stagingDatabase, findings);
        if (needsPublishing()) {
            prerequisites.checkPublishing(table, source.published());
        }
        if (source.slot() == null) {
            prerequisites.checkNewSlot();
        }
        if (!queue.subscribed()) {
            prerequisites.checkNewSubscription();
        }
    }

    /** A slot that no subscription reads, as a setup that was killed leaves behind. */
    boolean hasUnreadSlot() {
        return source.slot() != null && !queue.subscribed();
    }

    /** The gap that is recorded or can be seen now. Nothing is written. */
    Optional<String> gap() {
        return Optional.ofNullable(registration)
                .flatMap(registered -> Optional.ofNullable(registered.gap())
                        .or(() -> Gaps.inStaging(registered, staging, queue))
                        .or(() -> Gaps.onPrimary(pipeline.log(), registered, primary, source)));
    }

    boolean hasGap() {
        return registration != null
                && (registration.gap() != null
                        || !registration.identity().primaryIdentity().equals(primary.identity()));
    }

    /** Whether the slot still follows the table that was set up, through the publication that setup made. */
    boolean hasSoundSlot() {
        Slot slot = source.slot();
        Membership membership = source.membership();
        if (registration == null || slot == null || membership == null) {
            return false;
        }
        Registration.SourceIdentity old = registration.identity();
        return !slot.lost()
                && slot.confirmedLsn() <= source.lsn()
                && old.primaryIdentity().equals(primary.identity())
                && old.sourceOid() == table.oid()
                && (old.membership() == null
                        || Membership.parse(old.membership()).publicationOid() == membership.publicationOid());
    }

    /** As things stand once the publication, slot and subscription are dropped. */
    Survey withoutCapture() {
        return unsubscribed(source.withoutCapture());
    }

    /** As things stand once the subscription alone is dropped. The table is to be published afresh all the same. */
    Survey withoutSubscription() {
        return unsubscribed(source.withoutMembership());
    }

    private Survey unsubscribed(PrimarySide left) {
        return new Survey(
                pipeline,
                primary,
                staging,
                capture,
                table,
                left,
                new StagingSide(queue.queueOid(), false, false, false, false, 0),
                registration,
                columns,
                idColumns);
    }

    /** Whether the publication has the table with the file's columns and filter. */
    boolean publishesTable() {
        Membership membership = source.membership();
        return membership != null
                && Capture.comment(pipeline.log(), table.oid(), columns).equals(membership.comment());
    }

    boolean needsPublishing() {
        return !publishesTable()
                || (!source.entry().generated() && columns.stream().anyMatch(Column::streamed));
    }

    LogShape shape() {
        return new LogShape(
                pipeline,
                registration == null ? new Origin(pipeline.name(), capture.name(), 0) : registration.origin(),
                columns,
                idColumns,
                0);
    }

    List<Definition.Change> changes() {
        return registration == null ? List.of() : registration.definition().changesTo(pipeline);
    }

    Optional<AbandonedSlot> abandonedSlot(Database primaryDatabase, Database stagingDatabase) {
        return AbandonedSlot.find(primaryDatabase, stagingDatabase, capture.name(), List.of(table.oid()));
    }
}
