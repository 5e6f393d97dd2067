package dev.relay.source.log;

import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Says which of a key's rows is the newer where the primary key cannot, as with random UUIDs or a cached sequence. By
 * default PostgreSQL keeps no record of the order of commits, so this is the best evidence that the row itself holds.
 */
final class RowRank {
    /**
     * Whether a sequence with CACHE above 1 fills the column. Each session then draws from a block of its own, so a
     * later row can have a far lower number.
     */
    private static final String CACHED = """
            exists (select from pg_sequence where seqcache > 1 and seqrelid in (
                select objid from pg_depend where classid = 'pg_class'::regclass and deptype = 'i'
                    and refclassid = classid and refobjid = attrelid and refobjsubid = attnum
                union all
                select refobjid from pg_depend join pg_attrdef d on d.oid = objid
                where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass
                    and d.adrelid = attrelid and d.adnum = attnum))""";

    /** The first column of the primary key that can differ between the rows of one key. */
    private static final String DECIDING_COLUMN = """
            select quote_ident(attname), typcategory in ('N', 'D'), %4$s
            from unnest(coalesce((select conkey from pg_constraint where conrelid = %1$d and contype = 'p'), %2$s::int2[]))
                 with ordinality k (attnum, place)
            join pg_attribute using (attnum) join pg_type t on t.oid = atttypid
            where attrelid = %1$d and attnum <> all (%3$s::int2[]) order by place limit 1
            """;

    /** A counter with no cache, or else a time of creation. Unlike the row's transaction, neither changes with an UPDATE. */
    private static final String STAMP = """
            select format(case when is_counter then '%%I' else 'extract(epoch from %%I)' end, attname)
            from pg_attribute a left join pg_attrdef on adrelid = attrelid and adnum = attnum,
                 lateral (select pg_get_expr(adbin, adrelid)) filled (expression),
                 lateral (select (attidentity <> '' or expression ~ '^nextval') is true and not %s
                                 and atttypid = any ('{int2,int4,int8}'::regtype[])) kind (is_counter)
            where attrelid = %d and not attisdropped
              and (is_counter or atttypid = any ('{timestamp,timestamptz}'::regtype[]) and attname ~* 'creat|insert|occur')
            order by is_counter desc, attnum limit 1
            """;

    /** Whether a column holds UUIDs of version 7 or ULIDs, which begin with their time. */
    private static final String BEGINS_WITH_TIME = """
            select coalesce(bool_and(id ~* '^0([0-9a-f]{7}-[0-9a-f]{4}-7.{21}|[0-9a-hjkmnp-tv-z]{25})$'), true)
            from (select %s::text collate "C" as id %s limit 100) sample""";

    /** Null for a row that is older than the commit timestamps which the server still has. */
    private static final String COMMITTED = "extract(epoch from pg_xact_commit_timestamp(xmin))";

    /** The transaction that last wrote the row, with the epoch that xmin lacks, and the row's place in it. */
    private static final String WRITTEN = """
            (select pg_snapshot_xmax(pg_current_snapshot())::text::int8)
                - (((select pg_snapshot_xmax(pg_current_snapshot())::text::int8) - xmin::text::int8) & 4294967295),
            cmin::text::int8, (ctid::text::point)[0], (ctid::text::point)[1]""";

    private RowRank() {}

    /** SQL for an array of numbers that is higher in a newer row. Empty if the ids themselves are in the order of time. */
    static Optional<String> sql(Connection primary, long table, String from, TableSchema log) throws SQLException {
        for (var column : Sql.rows(
                primary,
                DECIDING_COLUMN.formatted(table, array(log, log.idColumns()), array(log, log.keyColumns()), CACHED))) {
            if ("t".equals(column.get(2))
                    || ("f".equals(column.get(1))
                            && "f".equals(Sql.value(primary, BEGINS_WITH_TIME.formatted(column.get(0), from))))) {
                var stamp = Sql.rows(primary, STAMP.formatted(CACHED, table));
                boolean tracked = "on".equals(Sql.value(primary, "show track_commit_timestamp"));
                return Optional.of("array[0, coalesce(%s, 0), coalesce(%s, 0), %s]::numeric[]"
                        .formatted(stamp.isEmpty() ? "0" : stamp.get(0).get(0), tracked ? COMMITTED : "0", WRITTEN));
            }
        }
        return Optional.empty();
    }

    /** Where a failover can happen, says what would make the backfill after it exact. */
    static void advise(Database primary, long table, TableSchema log, Findings findings) {
        boolean mayFailOver = primary.exists("""
                select from pg_replication_slots
                where slot_type = 'physical' and not current_setting('track_commit_timestamp')::boolean""");
        String from = " from " + log.table().sql();
        // A role that may not read the table can run no backfill, and needs no advice on one.
        if (mayFailOver
                && BestEffort.find(() -> primary.jdbc(connection -> sql(connection, table, from, log)))
                        .isPresent()) {
            findings.warning("the ids of " + log.table() + " are not in the order of time, so the backfill after a gap"
                    + " may end a key on the older of two rows that were written at once. Set"
                    + " track_commit_timestamp = on, on the primary and its standbys.");
        }
    }

    private static String array(TableSchema log, List<Integer> columns) {
        return Sql.literal(Sql.array(log.columnsAt(columns).stream().map(column -> String.valueOf(column.position()))));
    }
}
