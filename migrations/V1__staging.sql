-- Relay's own schema in the staging database. The queue tables are made by `relay setup`.

-- One row. A release works on this schema if its own version is from readable_from to version.
create table relay.format (
    version       integer not null,
    readable_from integer not null
);
insert into relay.format values (1, 1);

create table relay.pipelines (
    name             text primary key,
    definition       text not null,             -- YAML, without secrets
    capture          text not null unique,      -- the name of its publication, slot and subscription
    queue_schema     text not null,
    queue_table      text not null,
    columns          jsonb not null default '[]',
    id_columns       text[] not null,
    revision         bigint not null default 0, -- rises with each change that workers must reload for
    paced_until      timestamptz,               -- the events let through by max_rate are paid off at this time

    -- What capture was built on. If one of these changes, rows may have been missed.
    primary_identity text not null,
    primary_timeline text not null,
    staging_identity text not null,
    source_oid       bigint not null,
    queue_oid        bigint not null,
    membership       text,                      -- the table's entry in the publication, once it has been seen

    delivered_xid    bigint,                    -- the primary's older transactions have left the queue; null if unknown
    primary_lsn      bigint not null default 0, -- the primary's WAL has reached this, so one that is behind it was restored
    witness          bigint not null default 0, -- only rises, so a process that sees it fall knows of a restore
    gap              text,                      -- why rows may have been missed; only `relay recover` clears it
    created_at       timestamptz not null default now(),
    unique (queue_schema, queue_table)
);

-- A worker's id is also an advisory lock, held by its process's heartbeat session. The server ends that session when
-- it falls silent, so a lease expires by the database's clock, and keeping it writes no WAL. No id is locked twice.
create table relay.workers (
    id         bigint primary key,
    pipeline   text not null references relay.pipelines on delete cascade,
    process    text not null,
    revision   bigint not null,
    sinks      text[] not null,                 -- their names, which the file may no longer have when it is fenced
    started_at timestamptz not null default now()
);

create function relay.is_alive(id bigint) returns boolean
    language sql volatile
    return not pg_try_advisory_xact_lock_shared(id);

create table relay.lanes (
    pipeline text not null references relay.pipelines on delete cascade,
    lane     integer not null check (lane between 0 and 63),
    owner    bigint references relay.workers on delete set null,
    epoch    bigint not null default 0,
    primary key (pipeline, lane)
);

-- What running workers are stuck on. A row counts while relay.is_alive(id).
create table relay.problems (
    id       bigint primary key,
    pipeline text not null,
    process  text not null,
    stage    text not null,
    problem  text not null
);

create table relay.dead_letters (
    pipeline  text not null references relay.pipelines on delete cascade,
    sink      text not null,
    key       text not null,
    event     jsonb not null,
    error     text not null,
    failed_at timestamptz not null default now(),
    seq       bigint not null,
    replay    boolean not null,
    primary key (pipeline, sink, seq)
);
-- By hash, because a key may be longer than an index entry.
create index dead_letters_by_key on relay.dead_letters (pipeline, sink, hashtext(key));

-- Keys whose dead letters an operator wants sent again. The worker that owns the key's lane does it.
create table relay.retries (
    pipeline text not null references relay.pipelines on delete cascade,
    sink     text not null,
    key      text not null,
    head     bigint not null                    -- in a mirror, the retry comes after the barriers up to here, and before all others
);
create index retries_by_key on relay.retries (pipeline, sink, hashtext(key));

-- Backfills that have not finished.
create table relay.backfills (
    pipeline text not null references relay.pipelines on delete cascade,
    request  text not null,                     -- its --where and --sink
    last_id  text[] not null,                   -- where the table ended when it began
    position text[],
    scanned  bigint not null default 0,
    queued   bigint not null default 0
);

-- A mirror's capture. One process at a time reads the source's stream, and stores its position with the rows.
create table relay.streams (
    pipeline text primary key references relay.pipelines on delete cascade,
    owner    bigint,                            -- a lease, like a worker's
    position text,                              -- in the source's own notation
    head     bigint not null default 0          -- the queue is complete up to this relay_seq
);

-- The tables or collections that a mirror knows of.
create table relay.mirrored (
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    state       text,                           -- what capture last saw of it; null if never mirrored, '' if no longer
    problem     text,                           -- makes the pipeline unhealthy
    note        text,                           -- only listed
    primary key (pipeline, schema_name, table_name)
);

-- Rows that capture is to copy from the source, between its transactions: first copies, backfills and repairs.
create table relay.copies (
    id          bigint generated always as identity primary key,
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    condition   text,                           -- only the rows that meet it
    keys        text[],                         -- only these rows; those that are gone are deleted
    done        text[] not null,                -- the sinks that are not to get them
    empty_first boolean not null,
    replay      boolean not null,
    max_backlog bigint,                         -- it waits while the queue holds more
    estimate    bigint not null,
    position    text,
    copied      bigint not null default 0,
    finished    boolean not null default false,
    error       text
);

-- The database that each of a mirror's sinks has been fed into. Addresses cannot tell: they differ between processes.
create table relay.stores (
    pipeline text not null references relay.pipelines on delete cascade,
    sink     text not null,
    store    text not null,                     -- a random name, which that database keeps too
    primary key (pipeline, sink)
);

-- The columns of mirrored PostgreSQL tables. Each change names the layout that it was written under.
create table relay.layouts (
    id       bigint generated always as identity primary key,
    pipeline text not null references relay.pipelines on delete cascade,
    layout   jsonb not null
);

-- How many equal rows a mirrored table without a key has. Numbering them makes each a row that a sink can address.
create table relay.equal_rows (
    pipeline text not null references relay.pipelines on delete cascade,
    relation text not null,
    hash     uuid not null,
    count    bigint not null,
    primary key (pipeline, relation, hash)
);

-- The scripts that file sinks write. A file cannot fence a writer or say where its last whole batch ends, so this does.
create table relay.scripts (
    pipeline   text not null references relay.pipelines on delete cascade,
    sink       text not null,
    path       text not null,
    token      text not null,                   -- also beside the script, so that a process knows that it sees the same
    opening    text not null default '',        -- the latest that the script was given
    length     bigint not null default 0,       -- this much is whole and on disk
    reach      bigint not null default 0,       -- a batch that was begun may go up to here
    generation bigint not null default 0,       -- the queue that `written` counts in
    written    bigint[] not null default '{}',  -- first and last relay_seq of the latest runs of events
    state      text,                            -- for format sql, the mapping of the tables that the script has made
    state_version bigint not null default 0,
    primary key (pipeline, sink, path),
    check (length <= reach)
);

-- Counts up to 100,000 rows. Past that it cuts the span of waiting numbers into 100 parts, and takes each part to be
-- as dense as its first 500 rows. That is exact where no number is missing, and its cost does not grow with the backlog.
create function relay.measure_queue(pipeline text, out events bigint, out estimated boolean, out oldest_at timestamptz)
    language plpgsql stable security definer set search_path = pg_catalog, pg_temp
    set enable_seqscan = off set enable_bitmapscan = off set max_parallel_workers_per_gather = 0 set jit = off
as $$
declare
    queue regclass := (select to_regclass(format('%I.%I', queue_schema, queue_table)) from relay.pipelines
                       where name = pipeline);
    low   bigint;
    part  bigint;
begin
    estimated := false;
    if queue is null then
        return;
    end if;
    execute format('select relay_seq, relay_at from %s order by relay_seq limit 1', queue) into low, oldest_at;
    execute format('select count(*) from (select from %s where relay_seq >= $1 order by relay_seq limit 100001) first', queue)
        into events using low;
    if events > 100000 then
        estimated := true;
        execute format('select (max(relay_seq) - $1) / 100 + 1 from %s', queue) into part using low;
        execute format($sql$
            select greatest($3, sum(case when seen < 500 then seen
                                         else seen + (ending - last) * (seen - 1.0) / (last - first) end))
            from generate_series($1, $1 + 99 * $2, $2) start,
                 lateral (select count(*), min(relay_seq), max(relay_seq)
                          from (select relay_seq from %1$s q where q.relay_seq >= start.start and q.relay_seq < start.start + $2
                                order by relay_seq limit 500) head) sample (seen, first, last),
                 lateral (select max(relay_seq) from %1$s q
                          where q.relay_seq >= start.start and q.relay_seq < start.start + $2) tail (ending)$sql$, queue)
            into events using low, part, events;
    end if;
end $$;

create view relay.backlog as
select p.name as pipeline, queue.events, queue.oldest_at,
       (select count(*) from relay.dead_letters d where d.pipeline = p.name) as dead_letters,
       queue.estimated
from relay.pipelines p, relay.measure_queue(p.name) queue;

create function relay.canonical_text(value anyelement) returns text
    language sql stable strict
    set timezone = 'UTC' set datestyle = 'ISO' set intervalstyle = 'postgres'
    set bytea_output = 'hex' set extra_float_digits = 3
as $$ select format('%s', value) $$;

-- Fires for hand-written INSERTs, not for replication. It marks the row as a replay, and rewrites each literal the way
-- the primary would have sent it. Arguments: the queue's sequence, then column and type in turn.
create function relay.mark_replay() returns trigger
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
declare
    given     jsonb := to_jsonb(new);
    rewritten jsonb := '{}';
    canonical text;
begin
    for i in 1 .. tg_nargs - 1 by 2 loop
        continue when given ->> tg_argv[i] is null;
        execute format('select relay.canonical_text($1::%s)', format_type(tg_argv[i + 1]::regtype, -1))
            into canonical using given ->> tg_argv[i];
        rewritten := rewritten || jsonb_build_object(tg_argv[i], canonical);
    end loop;
    new := jsonb_populate_record(new, rewritten);
    new.relay_seq := nextval(tg_argv[0]);
    new.relay_at := now();
    new.relay_replay := true;
    return new;
end $$;

-- PostgreSQL's own compression would be most of the cost of staging a large row. Not every server is built with lz4.
create function relay.compress_quickly(queue regclass) returns void
    language plpgsql
as $$
declare
    each_name name;
begin
    for each_name in select attname from pg_attribute, pg_settings
                     where attrelid = queue and atttypid = 'text'::regtype and attcompression = ''
                       and name = 'default_toast_compression' and 'lz4' = any (enumvals) loop
        execute format('alter table %s alter column %I set compression lz4', queue, each_name);
    end loop;
end $$;

-- Records a pipeline's columns, and adds or widens the queue's to fit. It runs with the rights of the role that ran
-- setup, so that workers can follow the primary's schema without owning anything.
create function relay.set_columns(pipeline text, wanted jsonb) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s'
as $$
declare
    registered relay.pipelines;
    queue      regclass;
    source     jsonb;
    names      text[];
    types      regtype[];
    fitting    regtype;
    each_name  text;
    present    regtype;
    arguments  text;
begin
    select * into strict registered from relay.pipelines where name = pipeline for no key update;
    queue := format('%I.%I', registered.queue_schema, registered.queue_table)::regclass;
    if not has_table_privilege(session_user, queue, 'delete')
        or not exists (select from pg_attribute where attrelid = queue and attname = 'relay_seq') then
        raise insufficient_privilege using message = format('permission denied for queue %s', queue);
    end if;
    arguments := quote_literal(format('relay.%I', registered.capture));

    for source in select jsonb_array_elements(wanted) loop
        -- Rows still on their way carry a renamed column's former names, so all its names stay, with one type.
        names := (source ->> 'name') || array(select jsonb_array_elements_text(source -> 'formerNames'));
        types := array(select atttypid::regtype from pg_attribute where attrelid = queue and attname = any (names))
            || (source ->> 'stagedAs')::regtype;
        fitting := case when types[1] = all (types) and types <@ '{bigint,uuid,boolean}' then types[1]
                        when types <@ '{bigint,numeric}' then 'numeric'
                        else 'text' end;
        foreach each_name in array names loop
            present := (select atttypid from pg_attribute where attrelid = queue and attname = each_name);
            if present is null then
                execute format('alter table %s add column %I %s', queue, each_name, fitting);
            elsif present <> fitting then
                execute format('alter table %s alter column %I type %s', queue, each_name, fitting);
            end if;
        end loop;

        -- Only built-in types exist on both servers. An array of any other type is at least an array.
        if fitting = 'text'::regtype then
            arguments := arguments || coalesce(
                (select format(', %L, %L', names[1], oid::regtype) from pg_type
                 where oid = (source -> 'type' ->> 'oid')::oid and oid < 10000
                   and typcategory <> 'S' and typname !~ '^_?(reg|aclitem|money|xml)'),
                case when source -> 'type' ->> 'element' is not null then format(', %L, ''text[]''', names[1]) end,
                '');
        end if;
    end loop;

    perform relay.compress_quickly(queue);
    execute format($sql$
        create or replace trigger relay_replay before insert on %s for each row
        when (current_setting('relay.backfill', true) is distinct from 'on')
        execute function relay.mark_replay(%s)$sql$, queue, arguments);
    update relay.pipelines set columns = wanted, revision = revision + 1 where name = pipeline;
end $$;
