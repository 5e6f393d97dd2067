-- Holds half a megabyte of disk, because truncating a queue needs new index pages before it frees the old ones.
create table relay.reserve (filler name not null);
select relay.grant_like_pipelines('relay.reserve');

create function relay.fill_reserve() returns void
    language sql
as $$ insert into relay.reserve select '' from generate_series(1, 6000) where (select pg_relation_size('relay.reserve')) < 400000 $$;
select relay.fill_reserve();

-- Gives a queue's files back to the disk, if it is empty. Returns false if there was no room to, and the reserve has been
-- freed for another try. It runs with the rights of the role that ran setup, so that workers need not own the queue.
create function relay.shrink_queue(pipeline text) returns boolean
    language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '500ms' set row_security = off
as $$
declare
    queue    regclass := (select to_regclass(format('%I.%I', queue_schema, queue_table)) from relay.pipelines
                          where name = pipeline and queue_oid = to_regclass(format('%I.%I', queue_schema, queue_table))::oid::bigint);
    occupied text := format('select exists (select from %s)', queue);
    has_rows boolean;
begin
    -- An older snapshot would miss the rows that were committed just before the lock.
    if queue is null or not has_table_privilege(session_user, queue, 'delete')
        or current_setting('transaction_isolation') <> 'read committed' or pg_total_relation_size(queue) < 128 * 1024 then
        return true;
    end if;
    execute occupied into has_rows;
    if not has_rows then
        execute format('lock table %s', queue);
        execute occupied into has_rows;
    end if;
    if not has_rows then
        execute format('truncate %s', queue);
    end if;
    return true;
exception when disk_full then
    truncate relay.reserve;
    return false;
end $$;

-- Who the subscription logs in as, and 16 bits of a hash of its password: enough for doctor to notice that the file has
-- another, and too little to find it from. Only a superuser can read the subscription's own.
alter table relay.subscriptions add column login_role text, add column login_check text;

-- Workers must be able to start on a full disk, since only they can drain it. So lanes leave room to be updated in place,
-- and each of Relay's tables keeps a page, which a row that is rolled back allocates here. New tables go above this.
alter table relay.lanes set (fillfactor = 25);
do $$
declare
    queues     bigint[] := array(select queue_oid from relay.pipelines);
    each_table record;
begin
    for each_table in
        select attrelid::regclass as name, string_agg(quote_ident(attname), ', ') as columns,
               string_agg(quote_literal(case when typcategory = 'A' then '{}' when typcategory = 'D' then 'epoch'
                                             when typname = 'uuid' then repeat('0', 32) when typname = 'pg_lsn' then '0/0'
                                             else '0' end), ', ') as dummies
        from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and attnotnull join pg_type t on t.oid = atttypid
        where relnamespace = 'relay'::regnamespace and relkind = 'r' and relname !~ '^(flyway|format)'
          and c.oid::bigint <> all (queues)
        group by attrelid
    loop
        execute format('alter table %s set (vacuum_truncate = false)', each_table.name);
        begin
            execute format('insert into %s (%s) overriding system value values (%s)', each_table.name, each_table.columns, each_table.dummies);
            raise no_data_found;
        exception when no_data_found or integrity_constraint_violation then
            null;
        end;
    end loop;
end $$;
