package dev.relay.staging;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How far a log is known to be delivered, which is where the backfill after a gap begins. */
public record DeliveryProgress(Database staging) {
    /** SQL for the horizon of the pipeline {@code p}. Setup, and format 1, recorded only its oldest transaction. */
    private static final String HORIZON = """
            coalesce((select horizon from relay.progress where pipeline = p.name and horizon[1] = p.delivered_xid
                      order by witness desc limit 1), array[p.delivered_xid])""";

    /** The transactions that may not be delivered. Empty if that is true of all. */
    public Optional<Horizon> undelivered(String pipeline) {
        String sql = "select " + HORIZON + " from relay.pipelines p where name = ? and delivered_xid is not null";
        return staging.find(sql, row -> new Horizon(Sql.longs(row.getArray(1))), pipeline);
    }

    /**
     * Records that all transactions before a horizon, if there is a new one, are delivered, and returns the new witness. It
     * records nothing if the queue was dropped and made again, since that queue is empty without having been delivered.
     */
    public long record(Registration seen, @Nullable Horizon reached, long primaryLsn) {
        // History is thinned: a row stays for 8 times the largest power of two that divides its witness.
        String sql = """
                with given (reached) as (select ?::int8[]),
                moved as (
                    update relay.pipelines p set delivered_xid = coalesce(reached[1], delivered_xid), primary_lsn = ?, witness = witness + 1
                    from given where name = ? and revision = ? and primary_timeline = ? and gap is null
                      and queue_oid = to_regclass(format('%%I.%%I', queue_schema, queue_table))::oid
                    returning name, witness, primary_lsn, delivered_xid, coalesce(reached, %s)),
                kept as (
                    insert into relay.progress
                    select * from (select * from moved union all
                                   select name, p.witness, p.primary_lsn, p.delivered_xid, null from relay.pipelines p join moved using (name)) steps
                    where delivered_xid is not null on conflict do nothing),
                thinned as (
                    delete from relay.progress old using moved
                    where pipeline = name and old.witness > 0 and moved.witness - old.witness > 8 * (old.witness & -old.witness))
                select witness from moved
                """.formatted(HORIZON);
        Long[] xids = reached == null ? null : reached.xids().toArray(Long[]::new);
        return staging.find(sql, long.class, xids, primaryLsn, seen.name(), seen.revision(), seen.primaryTimeline())
                .orElse(seen.witness());
    }

    /** For a gap that may have begun at any time, so that only a backfill of the whole table covers it. */
    public void forget(Registration seen) {
        staging.update("""
                with forgotten as (update relay.pipelines set delivered_xid = null where name = ? and revision = ? returning name)
                delete from relay.progress using forgotten where pipeline = name
                """, seen.name(), seen.revision());
    }

    /** Goes back to what was known before a fork, since the new primary gives the later transaction ids out again. */
    public void cutAt(Registration seen, long fork) {
        String timeline = seen.primaryTimeline();
        staging.transaction(handle -> {
            // Once another process has followed the failover, later progress is the new timeline's.
            handle.execute("""
                    delete from relay.progress old using relay.pipelines
                    where pipeline = name and name = ? and primary_timeline = ? and old.primary_lsn > ?
                    """, seen.name(), timeline, fork);
            handle.execute("""
                    update relay.pipelines set primary_lsn = ?,
                        delivered_xid = (select delivered_xid from relay.progress where pipeline = name order by witness desc limit 1)
                    where name = ? and primary_timeline = ? and primary_lsn > ?
                    """, fork, seen.name(), timeline, fork);
        });
    }
}
