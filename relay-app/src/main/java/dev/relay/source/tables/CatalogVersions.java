package dev.relay.source.tables;

import static java.util.stream.Collectors.toMap;

import dev.relay.postgres.TableName;
import java.util.Map;

/**
 * A version for each table, which changes with any DDL that could matter to its mirror. Reading these is far cheaper
 * than describing the tables, and DDL on other tables, such as temporary ones, changes none of them.
 */
final class CatalogVersions {
    /** Any DDL gives the catalog rows that it touches a new xmin. A partition counts towards its root. */
    private static final String VERSIONS = """
            with relation as materialized (
                select oid, sum(version) + count(*) as version, bool_or(has_own_type) as has_own_type
                from (select attrelid, xmin::text::int8, atttypid >= 10000 from pg_attribute where attnum > 0 and attrelid >= 10000
                      union all select indrelid, xmin::text::int8, false from pg_index
                      union all select inhrelid, xmin::text::int8, false from pg_inherits
                      union all select prrelid, xmin::text::int8, false from pg_publication_rel) part (oid, version, has_own_type)
                group by oid),
            types (version) as (
                select (select coalesce(sum(xmin::text::int8), 0) from pg_enum) + coalesce(sum(version), 0)
                from relation
                where oid in (select oid from pg_class where relkind = 'c' and relpersistence <> 't'
                              union all
                              select t.typrelid
                              from pg_depend join pg_type used on used.oid = refobjid
                                             join pg_type t on t.oid = case used.typelem when 0 then used.oid else used.typelem end
                              where refclassid = 'pg_type'::regclass and classid = 'pg_class'::regclass and objsubid > 0))
            select case when relispartition then pg_partition_root(c.oid)::oid else c.oid end::int8,
                   min(nspname::text) filter (where not relispartition), min(relname::text) filter (where not relispartition),
                   sum(c.xmin::text::int8 + n.xmin::text::int8 + coalesce(r.version, 0)
                       + case when has_own_type then (select version from types) else 0 end
                       + case when has_table_privilege(c.oid, 'select') and has_schema_privilege(n.oid, 'usage')
                                   and not row_security_active(c.oid) then 0 else 1 end)::int8
            from pg_class c join pg_namespace n on n.oid = relnamespace left join relation r on r.oid = c.oid
            where relkind in ('r', 'p', 'f') and relpersistence <> 't' and nspname not in ('pg_catalog', 'information_schema')
            group by 1 having bool_or(not relispartition and relkind <> 'f')
            """;

    private record Version(long oid, TableName table, long version) {}

    private CatalogVersions() {}

    /** By OID, for the tables that the pipeline takes. */
    static Map<Long, Long> of(TableCatalog catalog) {
        return catalog.primary().list(VERSIONS, Version.class).stream()
                .filter(found -> catalog.selection().takes(found.table()))
                .collect(toMap(Version::oid, Version::version));
    }

    /** About how many of the catalog's rows {@link #of} reads: one for each column, and a few more for each relation. */
    static long size(TableCatalog catalog) {
        return catalog.primary().one("select sum(relnatts + 4) from pg_class", long.class);
    }

    /** Stays the same until some transaction that has written ends, so an idle primary need not be asked for more. */
    static String commits(TableCatalog catalog) {
        return catalog.primary().one("select pg_current_snapshot()", String.class);
    }
}
