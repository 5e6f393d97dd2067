package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.relay.config.Selection;
import dev.relay.postgres.Database;
import dev.relay.postgres.RowEstimate;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads which of the primary's tables a pipeline takes, and whether each is safe to publish. It locks none of them. */
record Catalog(Database primary, Selection selection, String publication) {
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
                'unfit', coalesce(
                    (select min(case
                        when p.relkind = 'f' or p.relpersistence <> 'p'
                            then format('%s is foreign or unlogged, so its changes never reach the WAL. Make it a logged table', p.oid::regclass)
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
            lateral (select coalesce(jsonb_agg(jsonb_build_object(
                                'name', attname, 'position', attnum, 'type', atttypid::int8, 'modifier', atttypmod, 'computed', computed,
                                'filled', atthasdef or atthasmissing or attnotnull, 'version', version,
                                                                     'labels', labels) order by attnum), '[]') as list,
                            array_agg(attname::text) filter (where computed) as computed, bool_or(attgenerated = 'v') as virtual
                     from (select *, xmin::text::int8 as version,
                                     (with recursive used (type) as (
                                          select atttypid where atttypid >= 10000
                                          union
                                          select greatest(typbasetype, typelem) from used join pg_type on oid = type)
                                      select coalesce(jsonb_object_agg(oid, enumlabel), '{}')
                                      from used join pg_enum on enumtypid = type) as labels,
                                  attgenerated = 'v' or attgenerated = 's' and current_setting('server_version_num')::int < 180000 as computed
                           from pg_attribute where attrelid = t.oid and attnum > 0 and not attisdropped) a) attributes
            where t.oid = t.root order by nspname, t.relname
            """;

    /** Changes with any DDL that could matter here, and is far cheaper than reading the tables. */
    String version() {
        return primary.jdbc(connection -> Sql.value(
                connection,
                Stream.of("pg_class", "pg_attribute", "pg_index", "pg_enum", "pg_namespace", "pg_publication_rel")
                        .map(table -> "(select count(*) || ':' || coalesce(sum(xmin::text::int8), 0) from %s)"
                                .formatted(table))
                        .collect(joining(", ", "select concat_ws(' ', ", ")"))));
    }

    /** All that could be chosen. */
    Map<Long, TableName> names() {
        return primary.query(handle -> handle.createQuery("""
                select c.oid::int8, nspname, relname from pg_class c join pg_namespace n on n.oid = relnamespace
                where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
                """)
                .map((row, context) -> Map.entry(row.getLong(1), new TableName(row.getString(2), row.getString(3))))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    List<SourceTable> tables() {
        return describe(names().entrySet().stream()
                .filter(table -> selection.takes(table.getValue()))
                .map(Map.Entry::getKey)
                .toList());
    }

    Optional<SourceTable> find(TableName table) {
        return describe(primary.query(handle -> handle.select("""
        select c.oid::int8 from pg_class c join pg_namespace n on n.oid = relnamespace
        where nspname = ? and relname = ? and relkind in ('r', 'p')
        """, table.schema(), table.name())
                        .mapTo(long.class)
                        .list()))
                .stream()
                .findAny();
    }

    /** The table that has, or had, this partition published piecewise. For any other table, itself. Empty if it has been dropped. */
    Optional<SourceTable> holding(long oid, boolean wasPiecewise) {
        List<Long> root = primary.query(handle -> handle.select(
                        "select pg_partition_root(oid)::oid::int8 from pg_class where oid = ?::oid and relispartition",
                        oid)
                .mapTo(long.class)
                .list());
        return describe(root).stream()
                .filter(table -> wasPiecewise || table.piecewise())
                .findAny()
                .or(() -> describe(List.of(oid)).stream().findAny());
    }

    private List<SourceTable> describe(List<Long> oids) {
        return primary.query(handle -> handle.createQuery(TABLES)
                .bindArray("oids", Long.class, oids)
                .bind("publication", publication)
                .mapTo(String.class)
                .map(SourceTable::parse)
                .list());
    }

    /** SQL that is true of one partition's rows. Without its bounds, the planner would read all the others too. */
    String rowsOf(long partition) {
        return primary.jdbc(connection -> Sql.value(
                connection,
                "select concat_ws(' and ', 'tableoid = %1$d', '(' || pg_get_partition_constraintdef(%1$d) || ')')"
                        .formatted(partition)));
    }

    /** The planner's guess at a table's rows. */
    long estimate(long oid) {
        return RowEstimate.of(primary, oid);
    }
}
