package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.staging.QueueTable;
import org.jspecify.annotations.Nullable;

/**
 * Staging's half of a capture, as it stands.
 *
 * @param queueOid null if there is no such table
 * @param attached whether the subscription writes to that table
 * @param owned whether Relay's role may alter the subscription
 */
record StagingSide(
        @Nullable Long queueOid,
        boolean subscribed,
        boolean enabled,
        boolean attached,
        boolean owned,
        long applyErrors) {

    static StagingSide of(Database staging, QueueTable queue) {
        TableName table = queue.table();
        return staging.one("""
                        select t.oid::int8, s.oid is not null, s.subenabled,
                               exists (select from pg_subscription_rel where srsubid = s.oid and srrelid = t.oid),
                               pg_has_role(s.subowner, 'usage'),
                               (select apply_error_count from pg_stat_subscription_stats where subid = s.oid)
                        from (select) one
                        left join (pg_class t join pg_namespace n on n.oid = t.relnamespace) on n.nspname = ? and t.relname = ?
                        left join (select oid, subname, subdbid, subenabled, subowner from pg_subscription) s
                            on s.subname = ? and s.subdbid = (select oid from pg_database where datname = current_database())
                        """, StagingSide.class, table, queue.capture());
    }
}
