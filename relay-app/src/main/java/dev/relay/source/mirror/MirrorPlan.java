package dev.relay.source.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Pipeline;
import dev.relay.event.ChangeShape;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.staging.Mirrored;
import dev.relay.staging.NewRegistration;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Sweeps;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The SQL that records a mirror in staging. Each part is one transaction. */
record MirrorPlan(Pipeline pipeline, String capture) {
    private static final int MAX_NAME_BYTES = 63;

    private static final String NEW_IDENTITY = """
            , revision = p.revision + 1, gap = null,
                primary_identity = excluded.primary_identity, primary_timeline = excluded.primary_timeline,
                staging_identity = excluded.staging_identity, queue_oid = excluded.queue_oid""";

    private QueueTable queue() {
        String readable = "queue_" + pipeline.name();
        return new QueueTable(
                new TableName(
                        "relay", readable.getBytes(UTF_8).length > MAX_NAME_BYTES ? capture + "_queue" : readable),
                capture);
    }

    /**
     * Follows {@link #build} where that replaces a capture. The sinks may hold anything of these tables, so capture is to
     * describe each afresh, and the pipeline is unhealthy until each is repaired.
     */
    String repair(Set<TableName> tables) {
        Sweeps sweeps = new Sweeps(pipeline.name());
        return tables.stream()
                .map(table -> new Mirrored(table, Mirrored.STALE, null, null).storeSql(pipeline.name())
                        + sweeps.repairSql(table, pipeline.sinkNames()))
                .collect(joining());
    }

    /** For a new capture, or one that replaces another. */
    String build(Server staging, Upstream source, @Nullable String position) {
        QueueTable queue = queue();
        NewRegistration registration =
                new NewRegistration(pipeline, queue, List.of(), source.identity(), source.timeline(), staging, 0, null);
        return "set local lock_timeout = '10s';\n" + queue.createSql(ChangeShape.COLUMNS)
                + """
                alter table %1$s add column if not exists barrier boolean;
                create index if not exists %2$s_b on %1$s (relay_seq) where barrier;
                select relay.compress_quickly(%3$s);
                """.formatted(
                        queue.table().sql(), capture, Sql.literal(queue.table().sql()))
                + registration.insertSql(NEW_IDENTITY)
                + """
                insert into relay.streams (pipeline, position) values (%1$s, %2$s)
                on conflict (pipeline) do update set position = excluded.position, owner = null;
                delete from relay.copies where pipeline = %1$s;
                delete from relay.stores where pipeline = %1$s;
                update relay.mirrored set state = '', problem = null where pipeline = %1$s and state <> '';
                """.formatted(Sql.literal(pipeline.name()), Sql.literalOrNull(position));
    }
}
