package dev.relay.source.tables;

import static java.util.stream.Collectors.toMap;

import dev.relay.config.Selection;
import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.RowEstimate;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads which of the primary's tables a pipeline takes, and whether each is safe to publish. It locks none of them. */
record TableCatalog(Database primary, Selection selection, String publication, Rulebook rulebook) {
    /** The query's cost grows with the square of the tables that it describes. */
    private static final int TABLES_AT_A_TIME = 50;

    /** A partition stands under its root, and goes by the root's key, but its own replica identity decides what the WAL holds. */
    private static final String TABLES = """
            with recursive tree (root, oid, link) as (
                select oid, oid, 0::int8 from pg_class where oid = any (:oids::oid[])
                union all select root, inhrelid, link + i.xmin::text::int8
                from tree join pg_inherits i on inhparent = tree.oid join pg_class c on c.oid = inhrelid
                where c.relispartition),
            part as (
                select root, link, c.*,
                       coalesce((select r.oid::int8 from pg_publication_rel r join pg_publication p on p.oid = prpubid
                                 where pubname = :publication and prrelid = c.oid), 0) as entry,
                       relkind = 'p' and not exists (select from pg_index where indrelid = c.oid and indisprimary and indimmediate) as piecewise,
                                  (select array_agg(attname::text order by n) from pg_index i, unnest(indkey) with ordinality k (attnum, n), pg_attribute a
                                   where indrelid = c.oid and indisvalid and n <= indnkeyatts and attrelid = c.oid and a.attnum = k.attnum
                                     and case c.relreplident when 'i' then indisreplident
                                                             when 'd' then indisprimary and indimmediate
                                                             when 'f' then indisprimary and indimmediate end) as key
                from tree join pg_class c using (oid))
            select jsonb_build_object(
                'oid', t.oid::int8, 'name', jsonb_build_object('schema', nspname, 'name', t.relname),
                'attributes', attributes.list, 'key', coalesce(t.key, '{}'), 'partitioned', t.relkind = 'p',
                'positions', t.relnatts, 'file', t.relfilenode::int8,
                'partitions', coalesce((select jsonb_object_agg(p.oid, jsonb_build_object('file', p.relfilenode::int8, 'link', p.link + p.entry))
                                        from part p where p.root = t.oid and p.relispartition and p.relkind = 'r'), '{}'),
                'piecewise', t.piecewise,
                'members', coalesce((select jsonb_agg(jsonb_build_object('published', p.entry <> 0,
                                                'name', jsonb_build_object('schema', s.nspname, 'name', p.relname)) order by p.oid)
                                     from part p join pg_namespace s on s.oid = p.relnamespace
                                     where p.root = t.oid and case when t.piecewise then p.relkind = 'r' else p.oid = t.oid end), '[]'),
                'entry', case when not t.piecewise then t.entry
                              when exists (select from part p where p.root = t.oid and p.relkind = 'r' and p.entry = 0) then 0
                              else -t.oid::int8 end,
                'narrowed', narrowed.members is not null,
                'unreadable', not has_table_privilege(t.oid, 'select') or not has_schema_privilege(t.relnamespace, 'usage')
                              or row_security_active(t.oid),
                'unfit', coalesce(
                    'its entry in the publication has a column list or a row filter, and Relay can only send whole tables. '
                        || 'Put it in the source''s exclude or, to send all of it, run: ALTER PUBLICATION ' || :publication
                        || ' DROP TABLE ' || narrowed.members,
                    (select min(case
                        when p.relkind = 'f' or p.relpersistence <> 'p'
                            then format('%s is foreign or unlogged, so its changes never reach the WAL. Make it a logged table', p.oid::regclass)
                        when attributes.virtual and p.key is null
                            then format('%s has no key that replication can use, and its virtual column rules out a FULL identity. '
                                        'Give it a primary key that is not DEFERRABLE, as its identity', p.oid::regclass)
                        when p.relreplident <> 'f' and (p.key is null or p.key is distinct from t.key)
                            then format('%1$s has no key that replication can use, so publishing it would make its UPDATEs fail. '
                                        'Give it a primary key, or run: ALTER TABLE %1$s REPLICA IDENTITY FULL', p.oid::regclass) end)
                     from part p where p.root = t.oid),
                    case when attributes.computed && t.key
                             then 'its key has a generated column, which this PostgreSQL does not replicate. Give it another replica identity'
                         when attributes.virtual and exists (select from part p where p.root = t.oid and p.relreplident = 'f')
                             then 'it has a virtual column and REPLICA IDENTITY FULL, so publishing it would make its UPDATEs fail. Give it a primary key as its identity'
                         when not has_table_privilege(t.oid, 'select') or not has_schema_privilege(t.relnamespace, 'usage')
                             then format('Relay''s role may not read it. Run: GRANT USAGE ON SCHEMA %1$I TO %3$I; GRANT SELECT ON %1$I.%2$I TO %3$I', nspname, t.relname, current_user)
                         when row_security_active(t.oid)
                             then format('row security would hide rows from the copy. Run: ALTER ROLE %I BYPASSRLS', current_user) end))
            from part t join pg_namespace n on n.oid = t.relnamespace,
            lateral (select string_agg(p.oid::regclass::text, ', ') from part p join pg_publication_rel r on r.oid = p.entry::oid
                     where p.root = t.oid and (prattrs is not null or prqual is not null)) narrowed (members),
            lateral (select concat_ws(' ', coalesce(conkey.oid, indexrelid), nullif(ic.relfilenode, 0))
                     from pg_index join pg_class ic on ic.oid = indexrelid left join pg_constraint conkey on conindid = indexrelid and contype = 'p'
                     where indrelid = t.oid and case t.relreplident when 'i' then indisreplident else indisprimary end
                     union all select null order by 1 limit 1) key_constraint (id),
            lateral (select coalesce(jsonb_agg(jsonb_build_object(
                                'name', attname, 'position', attnum, 'type', atttypid::int8, 'modifier', atttypmod,
                                'computed', computed, 'filled', filled, 'version', version,
                                'notNull', not_null, 'defaultSql', default_sql,
                                'labels', spelling.labels,
                                'versions', spelling.versions || case when attname = t.key[1] then jsonb_build_object('0', key_constraint.id) else '{}' end)
                                order by attnum), '[]') as list,
                            array_agg(attname::text) filter (where computed) as computed, bool_or(attgenerated = 'v') as virtual
                     from (select *, xmin::text::int8 as version, CONSTRAINTS,
                                  atthasdef or atthasmissing or attnotnull or t.relkind = 'p' and exists (
                                      select from part p join pg_attribute own on own.attrelid = p.oid
                                      where p.root = t.oid and own.attname = a.attname and own.atthasmissing) as filled,
                                  attgenerated = 'v' or attgenerated = 's' and current_setting('server_version_num')::int < 180000 as computed
                           from pg_attribute a where attrelid = t.oid and attnum > 0 and not attisdropped) a,
                     lateral (with recursive used (type, nested) as (
                                  select atttypid, false where atttypid >= 10000
                                  union
                                  select within, nested or field from used join pg_type y on y.oid = type,
                                  lateral (select greatest(typbasetype, typelem), false
                                           union all select f.atttypid, true from pg_attribute f where f.attrelid = typrelid
                                           union all select rngsubtype, true from pg_range where type in (rngtypid, rngmultitypid)
                                          ) inside (within, field)
                                  where within >= 10000)
                              select coalesce(jsonb_object_agg(id, label) filter (where label is not null and not nested), '{}'),
                                     coalesce(jsonb_object_agg(id, its_version), '{}')
                              from used, lateral (
                                  select e.oid, enumlabel::text, e.xmin::text from pg_enum e where enumtypid = type
                                  union all
                                  select type, null, string_agg(f.attnum || f.attisdropped::text, ' ' order by f.attnum)
                                  from pg_type y join pg_attribute f on f.attrelid = typrelid and f.attnum > 0
                                  where y.oid = type having count(*) > 0) item (id, label, its_version)) spelling (labels, versions)
                    ) attributes
            where t.oid = t.root order by nspname, t.relname
            """.replace("CONSTRAINTS", Column.CONSTRAINTS_SQL);

    TableCatalog(Database primary, Selection selection, String publication) {
        this(primary, selection, publication, Rulebook.none());
    }

    /** All that could be chosen. */
    Map<Long, TableName> names() {
        return primary
                .list("""
                select c.oid::int8, nspname, relname from pg_class c join pg_namespace n on n.oid = relnamespace
                where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
                """, row -> Map.entry(row.getLong(1), new TableName(row.getString(2), row.getString(3))))
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    List<SourceTable> tables() {
        return describe(names().entrySet().stream()
                .filter(table -> selection.takes(table.getValue()))
                .sorted(Comparator.comparing(table -> table.getValue().toString()))
                .map(Map.Entry::getKey)
                .toList());
    }

    Optional<SourceTable> find(TableName table) {
        return describe(primary.list("""
        select c.oid::int8 from pg_class c join pg_namespace n on n.oid = relnamespace
        where nspname = ? and relname = ? and relkind in ('r', 'p')
        """, long.class, table)).stream().findAny();
    }

    /** The table that has, or had, this partition published piecewise. For any other table, itself. Empty if it has been dropped. */
    Optional<SourceTable> holding(long oid, boolean wasPiecewise) {
        List<Long> root = primary.list("""
                select pg_partition_root(oid)::oid::int8 from pg_class where oid = ?::oid and relispartition
                """, long.class, oid);
        return describe(root).stream()
                .filter(table -> wasPiecewise || table.piecewise())
                .findAny()
                .or(() -> describe(List.of(oid)).stream().findAny());
    }

    /** Leaves out those that have been dropped. */
    List<SourceTable> describe(List<Long> oids) {
        List<SourceTable> tables = new ArrayList<>();
        for (int from = 0; from < oids.size(); from += TABLES_AT_A_TIME) {
            List<Long> some = oids.subList(from, Math.min(oids.size(), from + TABLES_AT_A_TIME));
            tables.addAll(primary.query(handle -> handle.createQuery(TABLES)
                    .bindArray("oids", Long.class, some)
                    .bind("publication", publication)
                    .mapTo(String.class)
                    .map(SourceTable::parse)
                    .list()));
        }
        return tables.stream().map(table -> rulebook.apply(table, primary)).toList();
    }

    /** Whatever was committed before this place in the WAL is in the catalog from now on. */
    long lsn() {
        return primary.one("select pg_current_wal_lsn() - '0/0'", long.class);
    }

    /** Whether a table or partition may have been truncated, rewritten or attached anew since a transaction wrote to it. */
    boolean mayHaveLostRows(long oid, long xid) {
        return primary.exists("""
                select from pg_class where oid = ?::oid and relfilenode <> oid and age(xmin) <= age(?::text::xid)
                union all select from pg_inherits where inhrelid = ?::oid and age(xmin) < age(?::text::xid)
                """, oid, xid, oid, xid);
    }

    /** The planner's guess at a table's rows. */
    long estimate(long oid) {
        return RowEstimate.of(primary, oid);
    }
}
