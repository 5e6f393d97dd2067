-- Format 2. It only adds, so the release that wrote format 1 goes on working during an upgrade.
update relay.format set version = 2;

-- The workers' role was granted the tables that existed then, so a new table gets the grants that relay.pipelines has.
create function relay.grant_like_pipelines(added regclass) returns void
    language plpgsql
as $$
declare
    given record;
begin
    for given in select privilege_type, case grantee when 0 then 'public' else grantee::regrole::text end as role
                 from pg_class, aclexplode(relacl) where oid = 'relay.pipelines'::regclass loop
        execute format('grant %s on %s to %s', given.privilege_type, added, given.role);
    end loop;
end $$;

-- Tables that may have lost rows with no delete in the stream, as when a partition is dropped. The process that
-- captures reads their keys back from the sinks, and queues a delete for each that the source lacks.
create table relay.sweeps (
    id          bigint generated always as identity primary key,
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    sink        text not null
);
select relay.grant_like_pipelines('relay.sweeps');

-- Each of thousands of tables is looked for in these.
create index copies_by_table on relay.copies (pipeline, schema_name, table_name);
create index layouts_by_content on relay.layouts using hash (layout);
