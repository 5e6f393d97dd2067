-- The rows of mirrored tables whose keys hold an array. JSON drops an array's bounds, so two rows can share a key in
-- the sinks, and capture notices that here.
create table relay.array_keys (
    pipeline text not null references relay.pipelines on delete cascade,
    relation text not null,
    key      uuid not null,                     -- a hash of the key's JSON
    value    uuid not null,                     -- a hash of the key as PostgreSQL writes it
    primary key (pipeline, relation, key, value)
);
select relay.grant_like_pipelines('relay.array_keys');

-- A log's backfill queues old rows behind newer live events, so it must queue those events again. While a pipeline has
-- a row here, a trigger on its queue records them.
create table relay.recordings (
    pipeline text not null references relay.pipelines on delete cascade,
    request  text not null,                     -- as in relay.backfills, or '' for the backfill that recover has printed
    used_at  timestamptz not null default now(),
    primary key (pipeline, request)
);
select relay.grant_like_pipelines('relay.recordings');

-- What the trigger has recorded, until a backfill moves it to the next table.
create table relay.recorded_events (
    pipeline text not null references relay.pipelines on delete cascade,
    event    json not null
);
select relay.grant_like_pipelines('relay.recorded_events');

-- The newest known event of each key, for each set of sinks and topics that the key's events go to.
create table relay.newest_events (
    pipeline text not null references relay.pipelines on delete cascade,
    key      uuid not null,                     -- a hash, as are the next two
    route    uuid not null,
    id       uuid not null,
    rank     numeric[] not null,                -- higher is newer: {1, relay_seq} for a live event, {0, ...} for a table's row
    event    json not null,
    primary key (pipeline, key, route)
);
select relay.grant_like_pipelines('relay.newest_events');

-- The queue's head at the last recover. A row that was missed may be newer than the live events up to there.
alter table relay.subscriptions add column recovered_seq bigint not null default 0;

-- Fires for replication only. It reads none of the row's values, so that no row can make it stop the subscription.
-- Arguments: the pipeline and its queue's sequence.
create function relay.record_event() returns trigger
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
begin
    -- A backfill holds this lock from its last look at the recorded events until it commits. An event that it has not
    -- seen must come after its rows, and so may need a new number.
    perform pg_advisory_xact_lock_shared(hashtext('relay recording'), hashtext(tg_argv[0]));
    if new.relay_seq <> pg_sequence_last_value(tg_argv[1]::regclass) then
        new.relay_seq := nextval(tg_argv[1]);
    end if;
    insert into relay.recorded_events values (tg_argv[0], row_to_json(new));
    return new;
end $$;

-- Switches the trigger on or off, as relay.recordings asks. It runs with the rights of the role that ran setup, so that
-- a backfill need not own the queue.
create function relay.switch_recording(pipeline text) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '2s'
as $$
#variable_conflict use_variable
declare
    registered relay.pipelines := (select p from relay.pipelines p where name = pipeline);
    queue      regclass := to_regclass(format('%I.%I', registered.queue_schema, registered.queue_table));
    wanted     boolean := exists (select from relay.recordings r where r.pipeline = pipeline);
    enabled    boolean := exists (select from pg_trigger where tgrelid = queue and tgname = 'relay_record' and tgenabled = 'R');
begin
    -- After a gap the queue may be missing, or another table may have its name.
    if wanted = enabled or not exists (select from pg_attribute where attrelid = queue and attname = 'relay_seq') then
        return;
    end if;
    if not has_table_privilege(session_user, queue, 'delete') then
        raise insufficient_privilege using message = format('permission denied for queue %s', queue);
    end if;

    if wanted then
        execute format('create or replace trigger relay_record before insert on %s for each row execute function relay.record_event(%L, %L)',
                       queue, pipeline, format('relay.%I', registered.capture));
        execute format('alter table %s enable replica trigger relay_record', queue);
    else
        -- Dropping it would wait for every reader of the queue.
        execute format('alter table %s disable trigger relay_record', queue);
    end if;
end $$;
