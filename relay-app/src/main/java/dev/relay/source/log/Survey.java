package dev.relay.source.log;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.LogShape;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.AbandonedSlot;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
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

    /** Empty if a server or the table cannot be seen, or the columns are wrong. The findings then say so. */
    static Optional<Survey> take(Pipeline pipeline, Database primary, Database staging, Findings findings) {
        Optional<Server> stagingServer = findings.attempt(() -> new Migrations(staging).usableServer());
        Optional<Server> primaryServer = findings.attempt(() -> Server.usable(primary));
        Optional<SourceTable> found = primaryServer.flatMap(server ->
                findings.attempt(() -> SourceTable.find(primary, pipeline.log().table())));
        LogPrerequisites prerequisites = new LogPrerequisites(pipeline, primary, staging, findings);
        primaryServer.ifPresent(server -> findings.check(
                () -> prerequisites.checkPrimarySettings(!pipeline.enrichments().isEmpty())));

        if (stagingServer.isEmpty() || primaryServer.isEmpty()) {
            return Optional.empty();
        }
        return found.flatMap(table -> findings.attempt(() -> {
            TableName name = pipeline.log().table();
            List<Registration> all = new Registry(staging).all();
            Registration registration = all.stream()
                    .filter(other -> other.name().equals(pipeline.name()))
                    .findAny()
                    .map(known -> known.withSourceOf(pipeline))
                    .orElse(null);
            Capture capture = registration == null
                    ? Capture.of(pipeline.name(), stagingServer.get())
                    : new Capture(registration.capture());
            PrimarySide source = PrimarySide.of(primary, capture, name);
            StagingSide queue = StagingSide.of(staging, capture, name);
            requireQueueName(
                    pipeline,
                    all,
                    queue,
                    primaryServer.get().identity().equals(stagingServer.get().identity()));
            if (source.blindSpot() != null) {
                findings.problem(
                        source.blindSpot() + ". Make it a logged table or partition, or take it out of " + name + ".");
            }
            long head = registration == null ? 0 : registration.queue().head(staging);
            List<Column> columns =
                    ColumnChoice.columns(pipeline, table, primaryServer.get(), registration, head, findings);
            Survey survey = new Survey(
                    pipeline,
                    primaryServer.get(),
                    stagingServer.get(),
                    capture,
                    table,
                    source,
                    queue,
                    registration,
                    columns,
                    ColumnChoice.id(pipeline, table, registration));
            prerequisites.checkReading(
                    table, !pipeline.enrichments().isEmpty() || columns.stream().anyMatch(Column::generated));
            if (survey.needsPublishing()) {
                prerequisites.checkRowFilter();
            }
            return survey;
        }));
    }

    private static void requireQueueName(
            Pipeline pipeline, List<Registration> all, StagingSide queue, boolean oneDatabase) {
        TableName table = pipeline.log().table();
        if (oneDatabase) {
            throw Failure.needsPerson(
                    "staging is the primary's own database, where the queue would be the table itself. Create another database for staging.");
        }
        if (table.schema().equals("relay")) {
            throw Failure.needsPerson("the schema relay is Relay's own in staging, so " + table
                    + " can have no queue. Move the table to another schema.");
        }
        for (Registration other : all) {
            boolean sameName = other.name().equals(pipeline.name());
            if (sameName != other.queue().table().equals(table)) {
                throw Failure.needsPerson(
                        sameName
                                ? "it was set up for " + other.queue().table()
                                        + ". To read another table, give the pipeline a new name, or first run: relay teardown "
                                        + other.name()
                                : "the pipeline " + other.name() + " has the queue " + table
                                        + ", and two sources cannot share one. Use another staging database, or run: relay teardown "
                                        + other.name());
            }
        }
        if (queue.queueOid() != null
                && all.stream().noneMatch(other -> other.name().equals(pipeline.name()))) {
            throw Failure.needsPerson(
                    "staging already has a table " + table
                            + " that Relay did not make, and the queue needs that name. Rename it, or use another staging database.");
        }
    }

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
                        .or(() -> Gaps.onPrimary(registered, primary, source)));
    }

    boolean hasGap() {
        return registration != null
                && (registration.gap() != null
                        || !registration.landmarks().primaryIdentity().equals(primary.identity()));
    }

    /** Whether the slot still follows the table that was set up, through the publication that setup made. */
    boolean hasSoundSlot() {
        Slot slot = source.slot();
        Membership membership = source.membership();
        if (registration == null || slot == null || membership == null) {
            return false;
        }
        Registration.Landmarks old = registration.landmarks();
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

    boolean needsPublishing() {
        Membership membership = source.membership();
        return membership == null
                || !Capture.comment(pipeline.log(), table.oid(), columns).equals(membership.comment());
    }

    long sourceOid() {
        return table.oid();
    }

    LogShape shape() {
        return new LogShape(
                pipeline,
                registration == null ? new Origin(pipeline.name(), capture.name(), 0) : registration.origin(),
                columns,
                idColumns);
    }

    List<Definition.Change> changes() {
        return registration == null ? List.of() : registration.definition().changesTo(Definition.of(pipeline));
    }

    Optional<AbandonedSlot> abandonedSlot(Database primaryDatabase) {
        return AbandonedSlot.find(primaryDatabase, capture.name(), List.of(table.oid()));
    }
}
