package dev.relay.source.log;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Slot;
import dev.relay.staging.QueueTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The primary's half of a capture, as it stands. Null fields are for what does not exist.
 *
 * @param lsn the end of its WAL
 * @param partitions of a partitioned table, itself included; empty for any other
 * @param blindSpot why some of the table's rows can never arrive
 */
record PrimarySide(
        long lsn,
        @Nullable Long tableOid,
        boolean published,

        PublicationEntry entry,
        List<Long> partitions,
        @Nullable String blindSpot,
        @Nullable Slot slot) {

    static PrimarySide of(Database primary, QueueTable queue) {
        TableName table = queue.table();
        // The slot is read first, so what is read next also holds for all that the slot had passed.
        Slot slot = Slot.find(primary, queue.capture()).orElse(null);
        // Unlike pg_partition_tree, this walk takes no lock, so it answers in the middle of a schema change.
        return primary.one("""
                            select pg_current_wal_lsn() - '0/0', t.oid::int8, p.oid::int8,
                                   case when p.pubinsert and p.pubviaroot then r.oid::int8 end,
                                   coalesce(obj_description(p.oid, 'pg_publication'), ''), tree.blind_spot,
                                   array(select unnest(r.prattrs)::int), r.prqual is not null, to_jsonb(p) ->> 'pubgencols' = 's',
                                   case when t.relkind = 'p' then tree.oids else '{}' end, p.pubupdate or p.pubdelete or p.pubtruncate
                            from (select) one
                            left join (pg_class t join pg_namespace n on n.oid = t.relnamespace) on n.nspname = ? and t.relname = ?
                            left join pg_publication p on p.pubname = ?
                            left join pg_publication_rel r on r.prpubid = p.oid and r.prrelid = t.oid,
                            lateral (
                                with recursive part (oid) as (
                                    select t.oid union select inhrelid from pg_inherits join part on inhparent = part.oid)
                                select array_agg(c.oid::int8), min(c.oid::regclass || case
                                    when c.oid <> t.oid and not c.relispartition
                                        then ' inherits from the table, and replicates only under its own name'
                                    when c.relkind = 'f' then ' is foreign, so its rows never reach the WAL'
                                    when c.relpersistence <> 'p' then ' is unlogged, so its rows never reach the WAL' end)
                                from part join pg_class c using (oid)) tree (oids, blind_spot)
                            """, row -> read(row, slot), table, queue.capture());
    }

    private static PrimarySide read(ResultSet row, @Nullable Slot slot) throws SQLException {

        return new PrimarySide(
                row.getLong(1),
                row.getObject(2, Long.class),
                row.getObject(3) != null,
                row.getObject(4) != null
                        ? new PublicationEntry(
                                row.getLong(3),
                                row.getLong(4),
                                List.of((Integer[]) row.getArray(7).getArray()),
                                row.getBoolean(8),
                                row.getBoolean(9),
                                row.getBoolean(11),
                                row.getString(5))
                        : PublicationEntry.NONE,
                Sql.longs(row.getArray(10)),
                row.getString(6),
                slot);
    }

    /** As it stands once the publication and the slot are dropped. */
    PrimarySide withoutCapture() {
        return new PrimarySide(lsn, tableOid, false, PublicationEntry.NONE, partitions, blindSpot, null);
    }

    PrimarySide withoutEntry() {
        return new PrimarySide(lsn, tableOid, published, PublicationEntry.NONE, partitions, blindSpot, slot);
    }
}
