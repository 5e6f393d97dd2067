package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Prerequisites;
import java.sql.SQLException;
import java.util.List;

/** What the two servers must offer before a log pipeline can be set up. */
final class LogPrerequisites extends Prerequisites {
    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Findings findings;

    LogPrerequisites(Pipeline pipeline, Database primary, Database staging, Findings findings) {
        super(primary, findings);
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.findings = findings;
    }

    void checkReading(SourceTable table, boolean readsRows) {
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
    void checkColumns(List<Column> columns, boolean isNew) {
        RowWidth.problem(pipeline.log().table(), columns).ifPresent(isNew ? findings::problem : findings::warning);
        columns.stream()
                .filter(column -> !column.dropped() && !column.replicated() && !column.withheld())
                .forEach(column -> findings.warning("replication does not send the generated column " + column.name()
                        + ", so Relay reads it from the table, and an event whose row is deleted by then lacks it."
                        + " If rows are deleted at once, make it a plain column, or a STORED one on PostgreSQL 18."));
    }

    void checkRowFilter() {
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

    void checkPublishing(SourceTable table, boolean exists) {
        checkOwner(table.oid(), pipeline.log().table());
        if (!exists) {
            checkNewPublication();
        }
    }

    void checkNewSubscription() {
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
