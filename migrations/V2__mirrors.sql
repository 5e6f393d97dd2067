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
