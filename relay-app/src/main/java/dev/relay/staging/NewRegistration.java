package dev.relay.staging;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What setup is about to record of a pipeline, as a {@link Registration}. The queue must exist by then. */
public record NewRegistration(
        Pipeline pipeline,
        QueueTable queue,
        List<String> idColumns,
        String primaryIdentity,
        String primaryTimeline,
        Server staging,
        long sourceOid,
        @Nullable Long deliveredXid) {

    /**
     * Records the pipeline and its sinks.
     *
     * @param ifKnown more assignments, each after a comma, for a pipeline that has a record, {@code p}, already
     */
    public String insertSql(String ifKnown) {
        String record = Sql.withLiterals(
                """
                insert into relay.pipelines as p (name, definition, capture, queue_schema, queue_table, id_columns,
                    primary_identity, primary_timeline, staging_identity, source_oid, queue_oid, delivered_xid)
                values (%s, %s, %s, %s, %s, %s,
                    %s, %s, %s, %s::regclass::oid, %s)
                on conflict (name) do update set definition = excluded.definition, id_columns = excluded.id_columns""",
                pipeline.name(),
                Definition.of(pipeline).yaml(),
                queue.capture(),
                queue.table(),
                idColumns,
                primaryIdentity,
                primaryTimeline,
                staging.identityAndTimeline(),
                sourceOid,
                queue.table().sql(),
                deliveredXid);
        return record + ifKnown + ";\n" + SinkRecord.declareSql(pipeline.name(), pipeline.sinkNames());
    }
}
