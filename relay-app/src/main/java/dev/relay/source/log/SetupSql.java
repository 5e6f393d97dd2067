package dev.relay.source.log;

import dev.relay.config.LogSource;
import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Slot;
import dev.relay.staging.NewRegistration;
import dev.relay.staging.QueueTable;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.SubscriptionRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL that takes both servers from their present state to a working capture. Each part is one transaction, or empty. */
record SetupSql(SetupState state) {
    private static final String NEW_IDENTITY = """
            ,
                primary_identity = excluded.primary_identity, primary_timeline = excluded.primary_timeline,
                staging_identity = excluded.staging_identity, source_oid = excluded.source_oid, queue_oid = excluded.queue_oid,
                delivered_xid = excluded.delivered_xid, primary_lsn = 0, membership = null, gap = null""";

    String publication() {
        if (!state.needsPublishing()) {
            return "";
        }
        String name = state.capture();
        // Only INSERTs are published, so the table needs no replica identity and the application's UPDATEs cannot fail.
        String options = "publish = 'insert', " + Slot.publicationOptions(state.primary());
        String setOptions = "alter publication %s set (%s);\n".formatted(name, options);
        // Even if it stays the same, the comment is written again, which tells this change from one by hand.
        String comment = "comment on publication %s is %s;\n".formatted(name, Sql.literal(state.comment()));
        if (state.publishesTable()) {
            return setOptions + comment;
        }
        String publish = state.source().published()
                ? setOptions + "alter publication %s set table %s;\n".formatted(name, publishedTable())
                : "create publication %s for table %s\n    with (%s);\n".formatted(name, publishedTable(), options);
        return "set local lock_timeout = '3s';\n" + publish + comment;
    }

    private String publishedTable() {
        LogSource source = state.pipeline().log();
        List<String> sent = state.columns().stream()
                .filter(Column::replicated)
                .map(Column::name)
                .toList();
        return "only " + source.table().sql()
                + (source.columns().isEmpty() ? "" : " (" + Sql.identifiers(sent) + ")")
                + (source.where() == null ? "" : " where " + Sql.enclose(source.where()));
    }

    /** The slot is made separately, since CREATE SUBSCRIPTION would wait for itself if both databases were in one cluster. */
    String slot() {
        return state.source().slot() == null
                ? Slot.createSql(state.capture(), state.primary().version() >= Slot.FAILOVER_VERSION)
                : "";
    }

    /** A subscription of an earlier release has no such option, and reads a failover slot all the same. */
    private boolean failover() {
        return Math.min(state.primary().version(), state.staging().version()) >= Slot.FAILOVER_VERSION;
    }

    /**
     * The queue's columns and the pipeline's record. It runs before the publication changes, so that no row is refused.
     *
     * @param firstXid no transaction that a new capture receives is older
     */
    String registration(long firstXid) {
        Registration registered = state.registration();
        boolean building = !state.queue().subscribed();
        if (registered != null
                && !building
                && state.changes().isEmpty()
                && registered.columns().equals(state.columns())
                && registered.idColumns().equals(state.idColumns())) {
            return "";
        }
        QueueTable queue = state.queueTable();
        String name = Sql.literal(state.pipeline().name());
        StringBuilder sql = new StringBuilder("set local lock_timeout = '10s';\n");
        if (state.changes().stream().anyMatch(change -> change.path().equals("source.key"))) {
            sql.append(requireEmpty(queue, name));
        }
        if (building) {
            sql.append(queue.createSql(state.columns()));
            // A backfill that resumed after a gap would skip the rows missed behind its position.
            sql.append("delete from relay.backfills where pipeline = %s;\n".formatted(name));
            sql.append("update relay.subscriptions set partitions = null where pipeline = %s;\n".formatted(name));
        }
        sql.append(new NewRegistration(
                        state.pipeline(),
                        queue,
                        state.idColumns(),
                        state.primary().identity(),
                        state.primary().timeline(),
                        state.staging(),
                        state.table().oid(),
                        firstXid)
                .insertSql(building ? NEW_IDENTITY : ""));

        return sql.append(Registry.setColumnsSql(state.pipeline().name(), state.columns()))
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
        return state.queue().subscribed()
                ? SubscriptionRecord.releaseSql(state.pipeline().name())
                : "";
    }

    /** With a variable, it is for psql and holds no password. */
    String subscription(Database staging, @Nullable String passwordVariable) {
        PostgresUrl url = state.pipeline().log().subscriptionUrl();
        Durability durability = Durability.of(staging);
        if (!state.queue().subscribed()) {
            return new Subscription(state.capture()).subscribeSql(url, failover(), durability, passwordVariable);
        }
        return state.queue().owned() || passwordVariable != null
                ? new Subscription(state.capture()).reconnectSql(url, durability, passwordVariable)
                : "";
    }
}
