package dev.relay.source.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.config.Selection;
import dev.relay.config.SinkConfig;
import dev.relay.event.ChangeFormat;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.Report;
import dev.relay.source.SetupPlan;
import dev.relay.source.SourceServer;
import dev.relay.staging.Mirrored;
import dev.relay.staging.NewRegistration;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SnapshotRequests;
import dev.relay.staging.Sweeps;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds, changes and rebuilds a mirror's capture, and records it in staging. */
record MirrorSetup(
        Pipeline pipeline,
        Database staging,
        Mirror mirror,
        Server stagingServer,
        String capture,
        List<TableSchema> tables,
        @Nullable Registration registration)
        implements SetupPlan {
    private static final int MAX_NAME_BYTES = 63;
    private static final String NEW_IDENTITY = """
            , revision = p.revision + 1, gap = null,
                primary_identity = excluded.primary_identity, primary_timeline = excluded.primary_timeline,
                staging_identity = excluded.staging_identity, queue_oid = excluded.queue_oid""";

    @Override
    public void diagnose(Findings findings) {
        if (registration != null) {
            findings.check(() -> mirror.checkCapture(registration, findings));
        }
    }

    @Override
    public Runnable create(Report report) {
        Mirror.StreamStart start = mirror.createCapture(capture);
        long rows = register(start, true, withoutSnapshotSql(), report);
        String queued = pipeline.source().copiesExistingRows()
                ? rows + (rows == 1 ? " row is" : " rows are") + " queued"
                : "none is copied";
        report.result("set up. " + mirror.summary() + ": " + queued + ", and every change committed after "
                + start.described() + " is captured.");
        return () -> {};
    }

    @Override
    public List<String> update(Registration registered, Findings findings) {
        MirrorUpdate update = new MirrorUpdate(pipeline, registered, staging, SinkConfig::instanceId);
        // Snapshots that finished while no command watched must not count towards this setup's progress.
        mirror.snapshots.forget(mirror.snapshots.all().stream()
                .filter(task -> !task.request().isAskedByPerson())
                .map(SnapshotRequests.Task::id)
                .toList());
        staging.execute(update.sql(mirror.sent()) + withoutSnapshotSql());
        mirror.updateCapture(registered);
        mirror.checkCapture(registered, findings);
        return update.changes();
    }

    @Override
    public Runnable confirm(String outcome, Report report) {
        awaitFirstSnapshots(report);
        report.result(outcome + ". " + mirror.summary() + ".");
        return () -> {};
    }

    @Override
    public Optional<String> visibleGap(Registration registered) {
        return Optional.ofNullable(mirror.inspect(registered).gap());
    }

    @Override
    public String script(boolean forPrimary, String passwordVariable) {
        if (forPrimary) {
            return mirror.sourceScript(capture);
        }
        // Asking a sink for its instance may write there, so a script leaves sinks that have moved to relay setup.
        return "begin;\n"
                + (registration == null
                        ? registrationSql(null)
                        : new MirrorUpdate(pipeline, registration, staging, sink -> Optional.empty())
                                .sql(mirror.sent()))
                + withoutSnapshotSql() + "commit;\n";
    }

    /**
     * Marks the tables that the file newly takes, if they are to start without a copy. Any other table that capture
     * finds is copied, since it has been made or mended later, and its changes until then never reached the slot.
     */
    private String withoutSnapshotSql() {
        if (pipeline.source().copiesExistingRows()) {
            return "";
        }
        Set<TableName> known = registration == null ? Set.of() : mirror.known().keySet();
        Selection before = registration == null
                ? new Selection(List.of(), List.of())
                : registration.definition().tables();
        return tables.stream()
                .map(TableSchema::table)
                .filter(table -> !before.takes(table) && !known.contains(table))
                .map(table -> Mirrored.withoutSnapshot(table).storeSql(pipeline.name()))
                .collect(joining());
    }

    /** Asks for the repair of every table. It does not wait for that, since only relay run can deliver. */
    @Override
    public void recover(Registration registered, List<String> warnings, Report report) {
        // A staging that has gone back in time may not know of all the tables that the sinks have.
        Set<TableName> affected = new LinkedHashSet<>(Mirrored.tables(staging, pipeline.name()));
        tables.forEach(table -> affected.add(table.table()));
        Optional<Mirror.StreamStart> resumed = mirror.resumeCapture(registered);
        Mirror.StreamStart start = resumed.orElseGet(() -> mirror.createCapture(capture));
        register(
                start, resumed.isEmpty(), affected.stream().map(this::repairSql).collect(joining()), report);
        report.result(mirror.summary() + ", and capture " + (resumed.isPresent() ? "goes on" : "starts afresh")
                + " after " + start.described() + ".");
        for (SinkConfig sink : pipeline.sinks()) {
            report.result("relay run will "
                    + (sink.isComparable()
                            ? "compare the sink " + sink.name() + " with the source, and correct the rows that differ."
                            : "empty the sink " + sink.name() + " and fill it again, since it cannot be read back."));
        }
        report.result("until then the pipeline is unhealthy, and relay status says what is left.");
        warnings.forEach(warning -> report.result("warning: " + warning));
    }

    /** The sinks may hold anything of the table, so capture must describe it again, and the pipeline is unhealthy until it is repaired. */
    private String repairSql(TableName table) {
        return new Mirrored(table, Mirrored.STALE, null, null).storeSql(pipeline.name())
                + new Sweeps(staging, pipeline.name()).repairSql(table, pipeline.sinkNames());
    }

    /** Records the capture, and returns how many rows the first snapshots have queued. */
    private long register(Mirror.StreamStart start, boolean isNew, String moreSql, Report report) {
        try {
            try {
                String sql = registrationSql(start.position()) + moreSql;
                staging.transaction(handle -> Sql.execute(handle.getConnection(), sql));
            } catch (Failure failure) {
                // A new slot that nothing reads would fill the primary's disk. One that was kept still holds changes.
                if (isNew) {
                    mirror.server().dropCapture(capture);
                }
                throw failure;
            }
            return awaitFirstSnapshots(report);
        } finally {
            start.release().run();
        }
    }

    private long awaitFirstSnapshots(Report report) {
        Registration current = new Registry(staging).reread(pipeline.name());
        long rows = new SnapshotWait(pipeline, staging, mirror)
                .await(
                        task -> !task.request().isAskedByPerson(),
                        () -> mirror.isKnown(current, mirror.known()),
                        report);
        new Sweeps(staging, pipeline.name()).requestAfterTeardown(pipeline.sinkNamesWhere(SinkConfig::isComparable));
        return rows;
    }

    /** One transaction, for a new capture or one that replaces another. */
    private String registrationSql(@Nullable String position) {
        String readable = "queue_" + pipeline.name();
        String name = readable.getBytes(UTF_8).length > MAX_NAME_BYTES ? capture + "_queue" : readable;
        QueueTable queue = new QueueTable(new TableName("relay", name), capture);
        SourceServer source = mirror.server();
        return "set local lock_timeout = '10s';\n" + queue.createSql(ChangeFormat.COLUMNS)
                + """
                alter table %1$s add column if not exists barrier boolean;
                create index if not exists %2$s_b on %1$s (relay_seq) where barrier;
                select relay.compress_quickly(%3$s);
                """.formatted(
                        queue.table().sql(), capture, Sql.literal(queue.table().sql()))
                + new NewRegistration(
                                pipeline,
                                queue,
                                List.of(),
                                source.identity(),
                                source.timeline(),
                                stagingServer,
                                0,
                                null)
                        .insertSql(NEW_IDENTITY)
                + """
                insert into relay.streams (pipeline, position) values (%1$s, %2$s)
                on conflict (pipeline) do update set position = excluded.position, owner = null;
                delete from relay.copies where pipeline = %1$s;
                delete from relay.stores where pipeline = %1$s;
                update relay.mirrored set state = '', problem = null where pipeline = %1$s and state <> '';
                """.formatted(Sql.literal(pipeline.name()), Sql.literalOrNull(position));
    }
}
