package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Prerequisites;
import dev.relay.staging.Failovers;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the two servers for a log's setup, and notes among the findings what would stop it. */
final class LogChecks extends Prerequisites {
    private final Pipeline pipeline;
    private final Database staging;

    LogChecks(Pipeline pipeline, Database primary, Database staging, Findings findings) {
        super(primary, findings);
        this.pipeline = pipeline;
        this.staging = staging;
    }

    /** Returns whether the table exists. */
    boolean checkPrimary() {
        Optional<LogTable> table =
                findings.attempt(() -> LogTable.find(primary, pipeline.log().table()));
        findings.check(() ->
                checkPrimarySettings("staging is down", !pipeline.enrichments().isEmpty()));
        return table.isPresent();
    }

    /** Throws if a server or the table cannot be seen, or the columns are wrong. */
    SetupState read(Server stagingServer, @Nullable Registration registered) {
        TableName name = pipeline.log().table();
        Server primaryServer = Server.usable(primary);
        LogTable table = LogTable.find(primary, name);
        Registration registration = registered == null ? null : followFailovers(registered, stagingServer);
        String capture = registration == null
                ? Registration.captureName(pipeline.name(), stagingServer)
                : registration.capture();
        PrimarySide source = PrimarySide.of(primary, new QueueTable(name, capture));
        StagingSide queue = StagingSide.of(staging, new QueueTable(name, capture));
        requireQueueName(
                registration == null && queue.queueOid() != null,
                primaryServer.identity().equals(stagingServer.identity()));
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
        SetupState state = new SetupState(
                pipeline, primaryServer, stagingServer, capture, table, source, queue, registration, columns, id);
        checkReading(
                table, !pipeline.enrichments().isEmpty() || columns.stream().anyMatch(Column::generated));
        checkEncoding(name);
        checkColumns(columns, registration == null);
        table.partitionKey().warning(name, id).ifPresent(findings::warning);
        if (state.needsPublishing()) {
            checkRowFilter();
        }
        return state;
    }

    private Registration followFailovers(Registration registered, Server stagingServer) {
        Registration promoted = new Failovers(staging).followStaging(registered, stagingServer);
        return BestEffort.get(() -> new LogFailover(primary, staging).follow(promoted))
                .orElse(promoted);
    }

    /** The subscription writes only to a table that has the log table's own name, so the queue must have it. */
    private void requireQueueName(boolean nameIsTaken, boolean oneDatabase) {
        TableName table = pipeline.log().table();
        if (oneDatabase) {
            throw Failure.needsPerson(
                    "staging is the primary's own database, where the queue would be the table itself. Create another database for staging.");
        }
        if (table.schema().equals("relay")) {
            throw Failure.needsPerson("the schema relay is Relay's own in staging, so " + table
                    + " can have no queue. Move the table to another schema.");
        }
        for (Registration other : new Registry(staging).all()) {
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
        if (nameIsTaken) {
            throw Failure.needsPerson(
                    "staging already has a table " + table
                            + " that Relay did not make, and the queue needs that name. Rename it, or use another staging database.");
        }
    }

    /** Notes what Relay's roles lack for the steps that setup has left to take. */
    void checkRights(SetupState state) {
        if (state.needsPublishing()) {
            checkPublishing(state.table(), state.source().published());
        }
        if (state.source().slot() == null) {
            checkNewSlot();
        }
        if (!state.queue().subscribed()) {
            checkNewSubscription();
        }
    }

    private void checkReading(LogTable table, boolean readsRows) {
        String readable = "has_table_privilege(" + table.oid() + ", 'select')";
        String fix = "does not let Relay's role read " + pipeline.log().table()
                + ", as enrichment and backfill do. GRANT SELECT on it.";
        if (readsRows) {
            require(primary, readable, fix);
        } else {
            advise(primary, readable, fix);
        }
        advise(
                primary,
                "not row_security_active(" + table.oid() + "::oid)",
                "applies row security on " + pipeline.log().table()
                        + " to Relay's role. Replication sends every row all the same, but a backfill stops if rows may be hidden."
                        + " Unless a policy shows the role every row, run ALTER ROLE … BYPASSRLS there.");
    }

    /** A pipeline that is already running is not refused, since its rows may never be that large. */
    private void checkColumns(List<Column> columns, boolean isNew) {
        RowWidth.problem(pipeline.log().table(), columns).ifPresent(isNew ? findings::problem : findings::warning);
        columns.stream()
                .filter(column -> !column.dropped() && !column.replicated() && !column.withheld())
                .forEach(column -> findings.warning("replication does not send the generated column " + column.name()
                        + ", so Relay reads it from the table, and an event whose row is deleted by then lacks it."
                        + " If rows are deleted at once, make it a plain column, or a STORED one on PostgreSQL 18."));
    }

    private void checkRowFilter() {
        String where = pipeline.log().where();
        TableName table = pipeline.log().table();
        if (where != null) {
            findings.check(() -> primary.jdbc(connection -> {
                try {
                    Sql.execute(connection, "set lock_timeout = '3s'");
                    return Sql.rows(
                            connection,
                            "select from (select (null::%s).* offset 0) %s where %s limit 0"
                                    .formatted(table.sql(), Sql.identifier(table.name()), Sql.enclose(where)));
                } catch (SQLException error) {
                    throw SqlFailures.mistakeIn(
                            "the source's where", error, "Correct it: a condition on the columns of " + table + ".");
                }
            }));
        }
    }

    void checkPublishing(LogTable table, boolean exists) {
        checkOwner(table.oid(), pipeline.log().table());
        if (!exists) {
            checkNewPublication();
        }
    }

    private void checkNewSubscription() {
        if (Durability.of(staging).waitsForDisk()) {
            findings.warning(staging + " must wait for its disk at each transaction, which is several times slower."
                    + " Update it to PostgreSQL 15.16, 16.12, 17.8, 18.2 or later, and run relay setup again.");
        }
        require(
                staging,
                "has_database_privilege(current_database(), 'create')",
                "does not let Relay's role create a queue. GRANT CREATE ON DATABASE to it, or give a DBA: relay setup --print staging");
        require(
                staging,
                "current_setting('is_superuser')::bool or coalesce(pg_has_role(to_regrole('pg_create_subscription'), 'usage'),"
                        + " pg_has_role(to_regrole('rds_superuser'), 'usage'), false)",
                "does not let Relay's role create a subscription. That takes a superuser or, from PostgreSQL 16, pg_create_subscription. Or give a DBA: relay setup --print staging");
        require(
                staging,
                "(select count(subname) from pg_subscription where subenabled) < current_setting('max_logical_replication_workers')::int",
                "has no worker free for another subscription. Raise max_logical_replication_workers and max_worker_processes, and restart.");
    }
}
