package dev.relay.source.log;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.event.LogFormat;
import dev.relay.event.Origin;
import dev.relay.postgres.Server;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Both servers, as setup finds them before it changes anything.
 *
 * @param registration null for a new pipeline
 * @param columns what the queue is to have
 */
record SetupState(
        Pipeline pipeline,
        Server primary,
        Server staging,
        String capture,
        LogTable table,
        PrimarySide source,
        StagingSide queue,
        @Nullable Registration registration,
        List<Column> columns,
        List<String> idColumns) {

    /** As things stand once the publication, slot and subscription are dropped. */
    SetupState withoutCapture() {
        return unsubscribed(source.withoutCapture());
    }

    /** As things stand once the subscription alone is dropped. The table is to be published afresh all the same. */
    SetupState withoutSubscription() {
        return unsubscribed(source.withoutEntry());
    }

    private SetupState unsubscribed(PrimarySide left) {
        StagingSide none = new StagingSide(queue.queueOid(), false, false, false, false, 0);
        return new SetupState(pipeline, primary, staging, capture, table, left, none, registration, columns, idColumns);
    }

    QueueTable queueTable() {
        return new QueueTable(pipeline.log().table(), capture);
    }

    /** Whether the publication has the table with the file's columns and filter. */
    boolean publishesTable() {
        return comment().equals(source.entry().comment());
    }

    /** The comment that the publication is to have. */
    String comment() {
        return PublicationEntry.commentFor(pipeline.log(), table.oid(), columns);
    }

    boolean needsPublishing() {
        return !publishesTable()
                || (!source.entry().generated() && columns.stream().anyMatch(Column::streamed));
    }

    LogFormat queueFormat() {
        return new LogFormat(
                pipeline,
                registration == null ? new Origin(pipeline.name(), capture, 0) : registration.origin(),
                columns,
                idColumns,
                0);
    }

    List<Definition.Change> changes() {
        return registration == null ? List.of() : registration.definition().changesTo(pipeline);
    }
}
