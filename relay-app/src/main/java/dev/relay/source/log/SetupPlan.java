package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Slot;
import dev.relay.staging.NewRegistration;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import org.jspecify.annotations.Nullable;

/** The SQL that takes both servers from a survey to a working capture. Each part is one transaction, or empty. */
record SetupPlan(Survey survey) {
    private static final String NEW_IDENTITY = """
            ,
                primary_identity = excluded.primary_identity, primary_timeline = excluded.primary_timeline,
                staging_identity = excluded.staging_identity, source_oid = excluded.source_oid, queue_oid = excluded.queue_oid,
                delivered_xid = excluded.delivered_xid, primary_lsn = 0, membership = null, gap = null""";

    String publication() {
        if (!survey.needsPublishing()) {
            return "";
        }
        return survey.publishesTable()
                ? survey.capture()
                        .parametersSql(
                                survey.primary(),
                                Capture.comment(
                                        survey.pipeline().log(), survey.table().oid(), survey.columns()))
                : survey.capture()
                        .publishSql(
                                survey.pipeline().log(),
                                survey.primary(),
                                survey.table().oid(),
                                survey.columns(),
                                survey.source().published());
    }

    /** Apart from the subscription, which would wait for itself if both were in one cluster. */
    String slot() {
        return survey.source().slot() == null
                ? Slot.createSql(survey.capture().name(), survey.primary().version() >= Slot.FAILOVER_VERSION)
                : "";
    }

    /** A subscription of an earlier release has no such option, and reads a failover slot all the same. */
    private boolean failover() {
        return Math.min(survey.primary().version(), survey.staging().version()) >= Slot.FAILOVER_VERSION;
    }

    /**
     * The queue's columns and the pipeline's record. It runs before the publication changes, so that no row is refused.
     *
     * @param firstXid no transaction that a new capture receives is older
     */
    String registration(long firstXid) {
        Registration registered = survey.registration();
        boolean building = !survey.queue().subscribed();
        if (registered != null
                && !building
                && survey.changes().isEmpty()
                && registered.columns().equals(survey.columns())
                && registered.idColumns().equals(survey.idColumns())) {
            return "";
        }
        QueueTable queue =
                new QueueTable(survey.pipeline().log().table(), survey.capture().name());
        String name = Sql.literal(survey.pipeline().name());
        StringBuilder sql = new StringBuilder("set local lock_timeout = '10s';\n");
        if (survey.changes().stream().anyMatch(change -> change.path().equals("source.key"))) {
            sql.append(requireEmpty(queue, name));
        }
        if (building) {
            sql.append(queue.createSql(survey.columns()));
            // A backfill that resumed after a gap would skip the rows missed behind its position.
            sql.append("delete from relay.backfills where pipeline = %s;\n".formatted(name));
            sql.append("update relay.subscriptions set partitions = null where pipeline = %s;\n".formatted(name));
        }
        sql.append(new NewRegistration(
                        survey.pipeline(),
                        queue,
                        survey.idColumns(),
                        survey.primary().identity(),
                        survey.primary().timeline(),
                        survey.staging(),
                        survey.table().oid(),
                        firstXid)
                .insertSql(building ? NEW_IDENTITY : ""));

        return sql.append(Registry.setColumnsSql(survey.pipeline().name(), survey.columns()))
                .toString();
    }

    /** Under a new key the waiting rows would fall into other lanes, and lose their order. */
    private static String requireEmpty(QueueTable queue, String pipeline) {
        return "lock table %s in share row exclusive mode;\ndo %s;\n"
                .formatted(queue.table().sql(), Sql.literal("""
                begin
                    if exists (select from %s) or exists (select from relay.dead_letters where pipeline = %s) then
                        raise object_not_in_prerequisite_state using message =
                            'a new key needs an empty queue and no dead letters. Run relay run --until-empty with the old file first';
                    end if;
                end""".formatted(
                                queue.table().sql(), pipeline)));
    }

    /** Comes before {@link #subscription}, outside any transaction. It ends a fast mode that no process supervises. */
    String release() {
        return survey.queue().subscribed()
                ? SubscriptionRecord.releaseSql(survey.pipeline().name())
                : "";
    }

    /** With a variable, it is for psql and holds no password. */
    String subscription(Database staging, @Nullable String passwordVariable) {
        PostgresUrl url = survey.pipeline().log().subscriptionUrl();
        Durability durability = Durability.of(staging);
        if (!survey.queue().subscribed()) {
            return survey.capture().subscribeSql(url, failover(), durability, passwordVariable);
        }
        return survey.queue().owned() || passwordVariable != null
                ? survey.capture().reconnectSql(url, durability, passwordVariable)
                : "";
    }
}
