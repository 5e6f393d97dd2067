package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.config.TablesSource;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.Report;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.Sweeps;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes a mirror's capture and records it in staging, for a first setup or after a gap. */
record MirrorBuilder(Pipeline pipeline, Database staging, Upstream upstream, Report report) {
    /** What the checks have found. The registration is null for a new pipeline. */
    record Survey(
            Server staging,
            MirrorPlan plan,
            List<Layout> tables,
            @Nullable Registration registration) {}

    void build(Survey survey) {
        Upstream.Beginning beginning = upstream.begin(survey.plan().capture());
        long rows = start(survey, beginning, true, "");
        report.result("set up. " + mirrored() + " mirrored: " + rows + (rows == 1 ? " row is" : " rows are")
                + " queued, and every change committed after " + beginning.described() + " is captured.");
    }

    /** Asks for the repair of every table. It does not wait for that, since only relay run can deliver. */
    void recover(Survey survey, Registration registered, List<String> warnings) {
        new Registry(staging).beginRecovery(registered);
        // A staging that has gone back in time may not know of all the tables that the sinks have.
        Set<TableName> tables = new LinkedHashSet<>(Mirrored.tables(staging, pipeline.name()));
        survey.tables().forEach(table -> tables.add(table.table()));
        Optional<Upstream.Beginning> resumed = upstream.resume(registered);
        Upstream.Beginning beginning = resumed.orElseGet(() -> upstream.begin(registered.capture()));
        start(survey, beginning, resumed.isEmpty(), survey.plan().repair(tables));

        report.result(mirrored() + " mirrored, and capture " + (resumed.isPresent() ? "goes on" : "starts afresh")
                + " after " + beginning.described() + ".");
        for (SinkConfig sink : pipeline.sinks()) {
            report.result("relay run will "
                    + (sink.isComparable()
                            ? "compare the sink " + sink.name() + " with the source, and correct the rows that differ."
                            : "empty the sink " + sink.name() + " and fill it again, since it cannot be read back."));
        }
        report.result("until then the pipeline is unhealthy, and relay status says what is left.");
        warnings.forEach(warning -> report.result("warning: " + warning));
    }

    /** Returns how many rows the first copies have queued. */
    private long start(Survey survey, Upstream.Beginning beginning, boolean isNew, String moreSql) {
        try {
            try {
                String sql = survey.plan().build(survey.staging(), upstream, beginning.position()) + moreSql;
                staging.transaction(handle -> Sql.execute(handle.getConnection(), sql));
            } catch (Failure failure) {
                // A new slot that nothing reads would fill the primary's disk. One that was kept still holds changes.
                if (isNew) {
                    upstream.abandon(survey.plan().capture());
                }
                throw failure;
            }
            return awaitFirstCopies();
        } finally {
            beginning.release().run();
        }
    }

    long awaitFirstCopies() {
        Registration registration = new Registry(staging).reread(pipeline.name());
        long rows = new CopyWatch(pipeline, staging, upstream)
                .await(
                        copy -> !copy.request().isAskedByPerson(),
                        () -> upstream.isKnown(
                                registration, staging.query(handle -> Mirrored.all(handle, pipeline.name()))),
                        report);
        staging.query(handle -> new Sweeps(pipeline.name())
                .requestAfterTeardown(handle, pipeline.sinkNamesWhere(SinkConfig::isComparable)));
        return rows;
    }

    /** Such as "3 tables are". */
    String mirrored() {
        int count = Mirrored.tables(staging, pipeline.name()).size();
        return count
                + (pipeline.source() instanceof TablesSource ? " table" : " collection")
                + (count == 1 ? " is" : "s are");
    }
}
