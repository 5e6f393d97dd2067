package dev.relay.postgres;

/** The planner's guess at a table's rows. */
public final class RowEstimate {
    private RowEstimate() {}

    /** Counts its partitions too, and is 0 for a table that was never analysed. Takes no lock on the table. */
    public static long of(Database database, long tableOid) {
        return database.one("""
                select coalesce(sum(reltuples) filter (where reltuples > 0), 0)::int8 from pg_class
                where relkind = 'r' and (oid = ?::oid or relispartition and ?::oid in (select relid::oid from pg_partition_ancestors(oid)))
                """, long.class, tableOid, tableOid);
    }
}
