-- What pg_repack does to a table, in SQL, because the extension is not among the sandbox's. It copies the rows to a new
-- file, and then swaps the two tables' files in pg_class. Nothing writes meanwhile, so there is no log to replay.
create schema repack;
grant usage on schema repack to public;

create function repack.repack_trigger() returns trigger language plpgsql as 'begin return null; end';

-- The copy must lay its rows out as the table does, so it has a placeholder for each dropped column.
create function repack.create_table(target regclass) returns void language plpgsql security definer as $$
declare
    copy text := 'repack.table_' || target::oid;
    dropped name;
begin
    execute format('create table %s as select %s from only %s', copy, (
        select string_agg(case when attisdropped or attgenerated = 'v' then 'null::integer as ' else '' end
                          || quote_ident(attname), ', ' order by attnum)
        from pg_attribute where attrelid = target and attnum > 0), target);
    for dropped in select attname from pg_attribute where attrelid = target and attisdropped loop
        execute format('alter table %s drop column %I', copy, dropped);
    end loop;
end $$;

create function repack.repack_swap(target regclass) returns void language plpgsql security definer as $$
declare
    copy regclass := ('repack.table_' || target::oid)::regclass;
begin
    execute format('alter table %s owner to app', copy);
    update pg_depend set refobjid = case refobjid when target then copy else target end
    where classid = 'pg_class'::regclass and objid in (select reltoastrelid from pg_class where oid in (target, copy));
    update pg_class c
    set (relfilenode, reltoastrelid, relfrozenxid, relminmxid, relpages, reltuples)
        = (o.relfilenode, o.reltoastrelid, o.relfrozenxid, o.relminmxid, o.relpages, o.reltuples)
    from pg_class o
    where c.oid in (target, copy) and o.oid in (target, copy) and o.oid <> c.oid;
    execute format('reindex table %s', target);
end $$;

create function repack.repack_drop(target regclass) returns void language plpgsql security definer as $$
begin
    execute 'drop table repack.table_' || target::oid;
end $$;
