package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.staging.Failovers;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;

/** Takes a {@link Survey}, and notes among the findings what would stop setup. */
record Surveyor(Pipeline pipeline, Database primary, Database staging, Findings findings) {
    /** Empty if a server or the table cannot be seen, or the columns are wrong. The findings then say so. */
    Optional<Survey> survey() {
        Optional<Server> stagingServer = findings.attempt(() -> new Migrations(staging).usableServer());
        Optional<Server> primaryServer = findings.attempt(() -> Server.usable(primary));
        if (primaryServer.isEmpty()) {
            return Optional.empty();
        }
        Optional<SourceTable> table =
                findings.attempt(() -> SourceTable.find(primary, pipeline.log().table()));
        findings.check(() -> prerequisites()
                .checkPrimarySettings("staging is down", !pipeline.enrichments().isEmpty()));
        return stagingServer.isEmpty() || table.isEmpty()
                ? Optional.empty()
                : findings.attempt(() -> survey(primaryServer.get(), stagingServer.get(), table.get()));
    }

    private Survey survey(Server primaryServer, Server stagingServer, SourceTable table) {
        TableName name = pipeline.log().table();
        List<Registration> all = new Registry(staging).all();
        Registration registration = all.stream()
                .filter(other -> other.name().equals(pipeline.name()))
                .findAny()
                .map(known -> new Failovers(staging).followStaging(known.withSourceOf(pipeline), stagingServer))
                .map(known -> new Findings()
                        .attempt(() -> new LogFailover(primary, staging).follow(known))
                        .orElse(known))
                .orElse(null);
        Capture capture =
                registration == null ? Capture.of(pipeline.name(), stagingServer) : new Capture(registration.capture());
        PrimarySide source = PrimarySide.of(primary, capture, name);
        StagingSide queue = StagingSide.of(staging, capture, name);
        requireQueueName(all, queue, primaryServer.identity().equals(stagingServer.identity()));
        if (source.blindSpot() != null) {
            findings.problem(
                    source.blindSpot() + ". Make it a logged table or partition, or take it out of " + name + ".");
        }
        long head = registration == null ? 0 : registration.queue().head(staging);
        List<Column> columns = CapturedColumns.columns(pipeline, table, primaryServer, registration, head, findings);
        if (registration != null) {
            columns = source.entry().withoutInventedNulls(columns);
        }
        List<String> id = CapturedColumns.id(pipeline, table, registration);
        Survey survey = new Survey(
                pipeline, primaryServer, stagingServer, capture, table, source, queue, registration, columns, id);
        prerequisites()
                .checkReading(
                        table,
                        !pipeline.enrichments().isEmpty() || columns.stream().anyMatch(Column::generated));
        prerequisites().checkEncoding(name);
        prerequisites().checkColumns(columns, registration == null);
        table.partitionKey().warning(name, id).ifPresent(findings::warning);
        if (survey.needsPublishing()) {
            prerequisites().checkRowFilter();
        }
        return survey;
    }

    private LogPrerequisites prerequisites() {
        return new LogPrerequisites(pipeline, primary, staging, findings);
    }

    private void requireQueueName(List<Registration> all, StagingSide queue, boolean oneDatabase) {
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
}
