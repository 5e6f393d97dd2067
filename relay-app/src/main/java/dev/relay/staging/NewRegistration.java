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
        return """
                insert into relay.pipelines as p (name, definition, capture, queue_schema, queue_table, id_columns,
                    primary_identity, primary_timeline, staging_identity, source_oid, queue_oid, delivered_xid)
                values (%s, %s, %s, %s, %s, %s,
                    %s, %s, %s, %d, %s::regclass::oid, %d)
                on conflict (name) do update set definition = excluded.definition, id_columns = excluded.id_columns%s;
                """.formatted(
                                Sql.literal(pipeline.name()),
                                Sql.literal(Definition.of(pipeline).yaml()),
                                Sql.literal(queue.capture()),
                                Sql.literal(queue.table().schema()),
                                Sql.literal(queue.table().name()),
                                Sql.literal(Sql.array(idColumns.stream())),
                                Sql.literal(primaryIdentity),
                                Sql.literal(primaryTimeline),
                                Sql.literal(staging.identityAndTimeline()),
                                sourceOid,
                                Sql.literal(queue.table().sql()),
                                deliveredXid,
                                ifKnown)
                + SinkRecord.declareSql(pipeline.name(), pipeline.sinkNames());
    }
}
