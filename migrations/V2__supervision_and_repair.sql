-- Format 2.
update relay.format set version = 2;

-- 0.1.0 ran format 1 through Flyway, but never read this history.
drop table if exists relay.flyway_schema_history;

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

-- A mirror's queue gains a column for what few changes have: the other half of a key's change, and the text of values
-- whose JSON says less.
do $$
declare
    queue regclass;
begin
    for queue in select attrelid from relay.pipelines
                 join pg_attribute on attrelid = to_regclass(format('%I.%I', queue_schema, queue_table))
                 where queue_schema = 'relay' and attname = 'committed_ms' loop
        execute format('alter table %s add column if not exists details text', queue);
    end loop;
end $$;

-- Tables that may have lost rows with no delete in the stream, as when a partition is dropped. The process that
-- captures reads their keys back from the sinks, and queues a delete for each that the source lacks.
create table relay.sweeps (
    id          bigint generated always as identity primary key,
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    sink        text not null,
    repair      boolean not null default false  -- it also sends the rows that the sink lacks or holds differently, as after a gap
);
create index sweeps_by_table on relay.sweeps (pipeline, schema_name, table_name);
select relay.grant_like_pipelines('relay.sweeps');

-- The mirrors that have been torn down. Their topics miss the deletes from then on.
create table relay.former_mirrors (pipeline text primary key);
select relay.grant_like_pipelines('relay.former_mirrors');

-- When a copy was asked for, or last advanced.
alter table relay.copies add column moved_at timestamptz not null default clock_timestamp();

-- Each of thousands of tables is looked for in these.
create index copies_by_table on relay.copies (pipeline, schema_name, table_name);
create index layouts_by_content on relay.layouts using hash (layout);

-- What running processes remember of a log's subscription. The row is made on first use.
create table relay.subscriptions (
    pipeline         text primary key references relay.pipelines on delete cascade,
    supervisors      bigint[] not null default '{}', -- leases of the processes that restart it after an error
    apply_pid        integer,
    in_flight        text,                           -- the apply worker's transaction that may not have waited for the disk
    errors           bigint not null default 0,      -- how many apply errors have been dealt with
    stats_since      timestamptz,                    -- a crash of staging changes this, and resets the count of errors
    altered_at       timestamptz not null default '-infinity',
    disabled_at      timestamptz,
    disabled_by_hand boolean not null default false,
    checked_seq      bigint not null default 0,      -- rows up to here were written under the recorded column types
    publication      text,                           -- its version, once it has been seen
    partitions       bigint[],                       -- the source table's, once they have been seen
    recovered_seq    bigint not null default 0,      -- the queue's head at the last recover; a missed row may be newer than those
    -- Who it logs in as, and 16 bits of a hash of the password: enough for doctor to notice that the file has another,
    -- and too little to find it from. Only a superuser can read the subscription's own.
    login_role       text,
    login_check      text
);
select relay.grant_like_pipelines('relay.subscriptions');

-- A log's subscription as it stands. `failed` says that it has disabled itself after an error.
create function relay.subscription_state(
    pipeline text, out name name, out owner oid, out enabled boolean, out fast boolean, out stops_on_error boolean,
    out apply_pid integer, out errors bigint, out stats_since timestamptz, out supervisors bigint[],
    out failed boolean, out disabled_by_hand boolean)
    language plpgsql volatile set search_path = pg_catalog, pg_temp
as $$
declare
    known relay.subscriptions;
    id    oid;
begin
    select * into known from relay.subscriptions s where s.pipeline = subscription_state.pipeline;
    select s.oid into id from pg_subscription s join relay.pipelines p on p.capture = subname and p.capture = subslotname
    where p.name = pipeline and subdbid = (select oid from pg_database where datname = current_database());

    -- An apply worker's error is counted after it has disabled the subscription, so the count must be read first.
    errors := (select apply_error_count from pg_stat_subscription_stats where subid = id);
    stats_since := (select stats_reset from pg_stat_archiver);
    select subname, subowner, subenabled, subsynccommit = 'off', subdisableonerr
    into name, owner, enabled, fast, stops_on_error from pg_subscription where oid = id;
    apply_pid := (select max(pid) from pg_stat_subscription where subid = id);
    supervisors := array(select lease from unnest(known.supervisors) lease where relay.is_alive(lease));

    -- An apply worker goes by its old settings for a moment after they have changed.
    failed := (not enabled and (stops_on_error or known.altered_at > clock_timestamp() - interval '3s')
        and (errors not in (0, known.errors) or stats_since <> known.stats_since and not known.disabled_by_hand)) is true;
    disabled_by_hand := (not enabled and not failed
        and (not stops_on_error or known.disabled_by_hand or known.disabled_at < clock_timestamp() - interval '1s')) is true;
end $$;

-- Takes one step towards the right mode for a log's subscription, and returns whether it has got there.
--
-- An apply worker that does not wait for the disk confirms only what is flushed, but one that starts after it confirms
-- all that it committed, flushed or not. So that fast mode comes with disable_on_error, and only while a process is
-- there to enable the subscription again: that commit waits for the disk, and so flushes every commit before it. With
-- no such process, each transaction waits for the disk, and the subscription restarts by itself.
--
-- A process restarts it only after a look at the primary, which may have failed over. This runs with the rights of the
-- role that ran setup, so that workers need not own the subscription.
create function relay.supervise_subscription(pipeline text, supervisor bigint, may_restart boolean default true) returns boolean
    language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '2s'
as $$
#variable_conflict use_variable
declare
    state  record;
    known  relay.subscriptions;
    noted  relay.subscriptions;
    change text;
    done   boolean := false;
begin
    if not has_table_privilege(session_user, 'relay.pipelines', 'update') then
        raise insufficient_privilege using message = 'permission denied for table relay.pipelines';
    end if;
    -- Setup takes this lock too, since PostgreSQL fails the second of two concurrent changes to a subscription.
    if not pg_try_advisory_xact_lock(hashtext('relay'), hashtext((select capture from relay.pipelines where name = pipeline))) then
        return false;
    end if;
    state := relay.subscription_state(pipeline);
    if state.name is null or not pg_has_role(state.owner, 'usage') then
        return true;
    end if;
    select * into known from relay.subscriptions s where s.pipeline = pipeline;
    if not found then
        insert into relay.subscriptions (pipeline) values (pipeline) returning * into known;
    end if;

    noted := known;
    noted.supervisors := array(select distinct lease from unnest(state.supervisors || supervisor) lease
                               where relay.is_alive(lease) order by lease);
    -- An apply worker also ends without an error, as when it is terminated. Writing down the change of process id
    -- flushes its commits while its successor is still held at login.
    noted.apply_pid := state.apply_pid;
    noted.disabled_by_hand := state.disabled_by_hand;
    noted.disabled_at := case when not state.enabled then coalesce(known.disabled_at, clock_timestamp()) end;

    if state.failed then
        if noted.supervisors = '{}'
            or may_restart and known.altered_at < clock_timestamp() - current_setting('wal_retrieve_retry_interval')::interval then
            change := 'enable';
            noted.disabled_at := null;
        end if;
    elsif not state.enabled and not state.disabled_by_hand then
        null; -- Its error may be about to be counted.
    elsif noted.supervisors <> '{}' then
        done := true;
        change := case when not (state.fast and state.stops_on_error) then 'set (synchronous_commit = off, disable_on_error = true)' end;
    elsif state.fast then
        change := 'set (synchronous_commit = local, disable_on_error = true)';
    elsif state.stops_on_error then
        -- A transaction that began in the fast mode still commits in it, so the last step must come after that commit.
        noted.in_flight := (select virtualxid from pg_locks where pid = state.apply_pid and locktype = 'virtualxid' and granted);
        change := case when noted.in_flight is null or noted.in_flight <> known.in_flight then 'set (disable_on_error = false)' end;
    else
        -- Before PostgreSQL 16, an idle apply worker takes up to a second to notice.
        done := state.apply_pid is null or current_setting('server_version_num')::int >= 160000
            or known.altered_at < clock_timestamp() - interval '1.2s';
    end if;

    if state.enabled or state.disabled_by_hand or change is not null then
        noted.errors := state.errors;
        noted.stats_since := state.stats_since;
    end if;
    if change is not null then
        execute format('alter subscription %I %s', state.name, change);
        noted.altered_at := clock_timestamp();
        noted.in_flight := null;
    end if;
    if noted is distinct from known then
        perform set_config('synchronous_commit', 'local', true);
        update relay.subscriptions s
        set supervisors = noted.supervisors, apply_pid = noted.apply_pid, in_flight = noted.in_flight, errors = noted.errors,
            stats_since = noted.stats_since, altered_at = noted.altered_at, disabled_at = noted.disabled_at,
            disabled_by_hand = noted.disabled_by_hand
        where s.pipeline = pipeline;
    end if;
    return done;
end $$;

-- For setup, and for a process that stops. Unless another process supervises the subscription, this leaves it waiting
-- for the disk and restarting by itself. Behind a very long transaction it gives up, which loses nothing.
create procedure relay.release_subscription(pipeline text)
    language plpgsql
as $$
declare
    deadline timestamptz := clock_timestamp() + interval '15s';
begin
    while not relay.supervise_subscription(pipeline, null) and clock_timestamp() < deadline loop
        commit;
        perform pg_sleep(0.02);
    end loop;
end $$;

-- Queue columns that have become text. Their rows in this range may have been read as the old type, which turns 007
-- into 7, so nothing is sent until they have been compared with the primary.
create table relay.retyped_columns (
    pipeline    text not null references relay.pipelines on delete cascade,
    column_name text not null,
    old_type    text not null,
    after_seq   bigint not null,
    through_seq bigint not null
);
select relay.grant_like_pipelines('relay.retyped_columns');

-- Rows of such a range whose spelling the primary no longer has. They become dead letters.
create table relay.unknown_spellings (
    pipeline    text not null references relay.pipelines on delete cascade,
    seq         bigint not null,
    column_name text not null,
    primary key (pipeline, seq)
);
select relay.grant_like_pipelines('relay.unknown_spellings');

-- The text that a queue column of this type would have made of a value, or null if it would have refused it.
create function relay.staged_text(value text, old_type text) returns text
    language plpgsql stable strict
as $$
begin
    return case old_type when 'bigint' then value::bigint::text when 'numeric' then value::numeric::text
                         when 'uuid' then value::uuid::text when 'boolean' then value::boolean::text end;
exception when data_exception then
    return null;
end $$;

-- set_columns now also notes the columns that it makes text.
alter function relay.set_columns rename to fit_queue;
create function relay.set_columns(pipeline text, wanted jsonb) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
#variable_conflict use_variable
declare
    registered relay.pipelines;
    queue      regclass;
    old_types  jsonb;
begin
    select * into strict registered from relay.pipelines where name = pipeline for no key update;
    queue := format('%I.%I', registered.queue_schema, registered.queue_table)::regclass;
    old_types := (select jsonb_object_agg(attname, atttypid::regtype) from pg_attribute
                  where attrelid = queue and atttypid = any ('{bigint,numeric,uuid,boolean}'::regtype[]));
    perform relay.fit_queue(pipeline, wanted);
    insert into relay.retyped_columns
    select pipeline, attname, old_types ->> attname,
           coalesce((select checked_seq from relay.subscriptions s where s.pipeline = pipeline), 0),
           coalesce(pg_sequence_last_value(format('relay.%I', registered.capture)::regclass), 0)
    from pg_attribute where attrelid = queue and atttypid = 'text'::regtype and old_types ->> attname is not null;
end $$;

-- How the log's key sorted when the position was stored. A position means nothing once the key sorts in another way.
alter table relay.backfills add column key_order text;

-- The tables that send keys with these columns to a topic. Their keys would be equal, so all but the first add a label.
create table relay.topic_claims (
    pipeline      text not null references relay.pipelines on delete cascade,
    topic         text not null,
    schema_name   text not null,
    table_name    text not null,
    key_columns   text[] not null,              -- sorted
    cluster_name  text not null,                -- this and the database's name may be parts of the topic's
    database_name text not null,
    sink          text not null,                -- the one that made the claim
    kafka         text not null,                -- the id of its Kafka cluster
    label         text not null,                -- the key's member _relay_table, or '' for none
    primary key (topic, pipeline, schema_name, table_name, key_columns)
);
select relay.grant_like_pipelines('relay.topic_claims');

-- The tables that were mirrored in format 1, whose records in Kafka may lack the header that names their pipeline.
create table relay.unmarked_tables (
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    primary key (pipeline, schema_name, table_name)
);
insert into relay.unmarked_tables select pipeline, schema_name, table_name from relay.mirrored where state is not null;
select relay.grant_like_pipelines('relay.unmarked_tables');

-- Whether a table's problem is that it could not be added to the publication. Format 1 says so only in the problem's text.
alter table relay.mirrored add column unpublished boolean not null default false;
update relay.mirrored set unpublished = true where problem like '% is not mirrored yet, because it could not be published. %';

-- The ids that Kafka has given a mirror's topics. One that is deleted and made again has another, and none of the rows.
create table relay.topic_ids (
    pipeline text not null references relay.pipelines on delete cascade,
    sink     text not null,
    topic    text not null,
    topic_id text not null,                     -- '' while it does not exist
    primary key (pipeline, sink, topic)
);
select relay.grant_like_pipelines('relay.topic_ids');

-- What each sink's database is known to have had, by which one that is restored from a backup is noticed.
alter table relay.stores
    add column writes   bigint not null default 0, -- never ahead of the counter that the database keeps
    add column contents jsonb,                     -- the collections or tables that Relay has made there
    add column loss     text;                      -- what it has been seen to lose, until it is repaired

-- The ids that several documents of a sharded MongoDB collection have. None of these documents is sent.
create table relay.repeated_ids (
    pipeline    text not null references relay.pipelines on delete cascade,
    schema_name text not null,
    table_name  text not null,
    key         text not null
);
-- A key can be too long for a B-tree.
create index on relay.repeated_ids using hash (key);
select relay.grant_like_pipelines('relay.repeated_ids');

-- The values of a log's delivered_xid, ever sparser with age. A failover to a standby that lagged goes back to one.
create table relay.progress (
    pipeline      text not null references relay.pipelines on delete cascade,
    witness       bigint not null,
    primary_lsn   bigint not null,
    delivered_xid bigint not null,
    horizon       bigint[],                     -- more exactly, all are delivered but these and those after the last
    primary key (pipeline, witness)
);
select relay.grant_like_pipelines('relay.progress');

-- Where the last transaction that a log's subscription has applied ends. Null if setup's role may not read that.
create function relay.applied_lsn(pipeline text) returns bigint
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
begin
    return (select coalesce(max(remote_lsn) - '0/0', 0)
            from pg_show_replication_origin_status(), pg_subscription s, relay.pipelines p
            where external_id = 'pg_' || s.oid and subname = p.capture and p.name = pipeline);
exception when insufficient_privilege then
    return null;
end $$;

-- Disables or enables a subscription around a failover, and returns whether it was otherwise. An apply worker that hangs
-- on a silent host in the middle of a transaction would not notice, so it is ended too.
create function relay.switch_subscription(pipeline text, enable boolean) returns boolean
    language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '2s'
as $$
declare
    state record;
begin
    perform pg_advisory_xact_lock(hashtext('relay'), hashtext((select capture from relay.pipelines where name = pipeline)));
    state := relay.subscription_state(pipeline);
    if (state.enabled <> enable and pg_has_role(state.owner, 'usage') and has_table_privilege(session_user, 'relay.pipelines', 'update')) is not true then
        return false;
    end if;
    perform set_config('synchronous_commit', 'local', true);
    execute format('alter subscription %I %s', state.name, case when enable then 'enable' else 'disable' end);
    perform pg_terminate_backend(state.apply_pid) where not enable;
    return true;
end $$;

-- Takes a stopped subscription back to where the primary's history forked. Left ahead, it would pass over the new
-- primary's first commits, and release them from the slot.
create function relay.rewind_subscription(pipeline text, fork bigint) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
begin
    if has_table_privilege(session_user, 'relay.pipelines', 'update') and relay.applied_lsn(pipeline) > fork then
        perform pg_replication_origin_advance('pg_' || s.oid, '0/0'::pg_lsn + fork)
        from pg_subscription s join relay.pipelines p on subname = p.capture where p.name = pipeline;
    end if;
exception when insufficient_privilege then
    null;
end $$;

-- Whether this server was promoted right after the clean shutdown of the one that wrote the given timeline, and so has
-- all that it wrote. False if the WAL is gone, or if setup's role may not read it.
create function relay.took_over_cleanly(timeline text) returns boolean
    language plpgsql security definer set search_path = pg_catalog, pg_temp
as $$
declare
    own     text := left(pg_walfile_name(pg_current_wal_lsn()), 8);
    page    integer := current_setting('wal_block_size');
    segment bigint := pg_size_bytes(current_setting('wal_segment_size'));
    parent  text[];
    fork    bigint;
    ending  bytea;
begin
    parent := regexp_match(encode(pg_read_binary_file('pg_wal/' || own || '.history', 0, 1000000), 'escape'),
                           '(\d+)\t(\S+)[^\n]*\s*$');
    fork := parent[2]::pg_lsn - '0/0';
    -- The 15 words before the fork, without page headers, are the size of a checkpoint's record.
    select string_agg(pg_read_binary_file('pg_wal/' || case when lsn / segment = fork / segment then own else timeline end
                                          || substr(pg_walfile_name('0/0'::pg_lsn + lsn), 9), lsn % segment, 8), '' order by lsn)
    into ending
    from (select lsn from generate_series(fork - 160, fork - 8, 8) lsn
          where lsn % page >= case when lsn % segment < page then 40 else 24 end order by lsn desc limit 15) word;
    -- Length 114, no transaction, then XLOG_CHECKPOINT_SHUTDOWN of RM_XLOG_ID, with 88 bytes of data (xlogrecord.h).
    -- A backup of a stopped server ends like that too, but its files are younger than the checkpoint's time.
    return (upper(lpad(to_hex(parent[1]::int), 8, '0')) = timeline
        and encode(ending, 'hex') ~ '^7200000000000000.{16}0000.{12}ff58'
        and least((pg_stat_file('PG_VERSION')).change, pg_postmaster_start_time())
            < to_timestamp((select sum(get_byte(ending, 90 + i)::bigint << 8 * i) from generate_series(0, 4) i))) is true;
exception when insufficient_privilege or undefined_file then
    return false;
end $$;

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

-- Each sink now has its own workers, lanes and progress. A process of format 1 knows nothing of those, so the new
-- revision makes it finish its batch and stop.
update relay.format set readable_from = 2;
update relay.pipelines set revision = revision + 1;

-- A pipeline's only sink deletes the rows that it has delivered. Where there are several, each keeps checkpoints, and
-- a row is deleted once all have passed it.
create table relay.sinks (
    pipeline    text not null references relay.pipelines on delete cascade,
    name        text not null,
    checkpoints bigint[] not null default array_fill(0, '{64}'), -- for each lane, the sink has its rows up to this relay_seq
    revision    bigint not null default 0,                       -- the pipeline's, which decides the lane of each row
    lane_sql    text,                                            -- how it does so; null until a worker has claimed lanes
    paced_until timestamptz,                                     -- the events let through by max_rate are paid off at this time
    paused      boolean not null default false,                  -- by relay pause
    last_request bigint not null default 0,                      -- the highest relay-sequence that a worker may have sent
    primary key (pipeline, name)
) with (fillfactor = 25);
select relay.grant_like_pipelines('relay.sinks');

delete from relay.lanes;
alter table relay.lanes
    add column sink text not null,
    drop constraint lanes_pkey,
    add primary key (pipeline, sink, lane),
    add foreign key (pipeline, sink) references relay.sinks on delete cascade;

-- Which rows of a block of the queue are in each lane. A large fleet lists them as it works through a backlog.
create unlogged table relay.lane_index (
    pipeline  text not null,
    sink      text not null,
    revision  bigint not null,
    block_end bigint not null,
    lane      int not null,
    seqs      bigint[] not null,
    primary key (pipeline, sink, revision, block_end, lane),
    foreign key (pipeline, sink) references relay.sinks on delete cascade
);
alter table relay.lane_index alter seqs set storage external;
select relay.grant_like_pipelines('relay.lane_index');

-- A dead worker of format 1, or of a sink that has been renamed, has to be fenced by several sinks.
alter table relay.workers add column fenced_by text[] not null default '{}';

-- The relay_seq up to which a sink has the rows of every lane.
create function relay.checkpoint(pipeline text, sink text) returns bigint
    language sql stable
    return coalesce((select min(lane) from relay.sinks s, unnest(checkpoints) lane where (s.pipeline, s.name) = ($1, $2)), 0);

-- True, unless the table was rewritten after the calling statement took its snapshot, and so would look empty to it.
-- That can happen to COPY, which takes its snapshot before it waits for its locks.
create function relay.require_visible(queue regclass) returns boolean
    language plpgsql stable
as $$
begin
    if not exists (select from pg_catalog.pg_class where oid = queue and relfilenode = pg_catalog.pg_relation_filenode(queue)) then
        raise serialization_failure using message = format('%s was rewritten during the read, which is repeated', queue);
    end if;
    return true;
end $$;

-- A documents source as capture last resolved it against the primary's catalog. Workers build documents by it.
create table relay.trees (
    pipeline   text primary key references relay.pipelines on delete cascade,
    definition text not null,                   -- a digest of the pipeline's definition at that time
    tree       text not null,                   -- JSON
    version    uuid not null default gen_random_uuid(),
    problem    text                             -- why the tables no longer fit the file
);
select relay.grant_like_pipelines('relay.trees');

-- Each place of a table in a tree.
create table relay.tree_levels (
    id       int generated always as identity primary key,
    pipeline text not null references relay.pipelines on delete cascade,
    place    text not null
);
select relay.grant_like_pipelines('relay.tree_levels');

-- Which rows embed which. The stream does not say where a row was before it moved or went, so that is kept here. A source
-- row has one link for each child of its level, and at least one. Join values are integers as they are, or else hashes.
create table relay.links (
    key      uuid not null,                     -- the row's key if it is one or two integers, or else a hash of it
    down     bigint,                            -- the value by which the child's rows join this one
    up       bigint,                            -- the value by which this row joins the level above
    level    int not null,
    child    int not null,                      -- a level, or 0
    slot     smallint not null,                 -- the child's number
    digest   bytea not null,                    -- in slot 0: hashes of the values that documents hold
    root_key text,                              -- at the root: the document's key
    primary key (level, key, slot)
) with (fillfactor = 90);
create index links_by_child on relay.links (child, down, key) where down is not null;
select relay.grant_like_pipelines('relay.links');

-- A foreign key would be checked for each link that is added.
create function relay.drop_links() returns trigger
    language plpgsql
as $$
begin
    delete from relay.links where level = old.id;
    return null;
end $$;
create trigger drop_links after delete on relay.tree_levels for each row execute function relay.drop_links();

-- Changed rows that many others embed. Capture marks their documents a page at a time, between the live changes.
create table relay.fan_outs (
    level int not null references relay.tree_levels on delete cascade,
    value bigint not null,                      -- the rows' join value. At the root's level, this stands for all documents.
    after uuid,                                 -- the key of the last link that is done
    again boolean not null default false,       -- the rows have changed since this began, so another pass follows
    since timestamptz not null default now(),
    turn  timestamptz not null default '-infinity',
    primary key (level, value)
);
create index fan_outs_by_turn on relay.fan_outs (turn);
select relay.grant_like_pipelines('relay.fan_outs');

-- Measures the rows after a relay_seq, in the way that format 1 measured them all.
create function relay.measure_queue(pipeline text, after bigint, out events bigint, out estimated boolean, out oldest_at timestamptz)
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
    execute format('select relay_seq, relay_at from %s where relay_seq > $1 order by relay_seq limit 1', queue)
        into low, oldest_at using after;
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
    -- A fan-out stands for events that are yet to be queued, so the backlog is never empty while there is one.
    select events + count(*), estimated or count(*) > 0, least(oldest_at, min(since)) into events, estimated, oldest_at
    from (select since from relay.fan_outs join relay.tree_levels l on id = level
          where l.pipeline = measure_queue.pipeline limit 100000) put_off;
end $$;

create or replace view relay.backlog as
select p.name as pipeline, queue.events, queue.oldest_at,
       (select count(*) from relay.dead_letters d where d.pipeline = p.name) as dead_letters,
       queue.estimated
from relay.pipelines p, relay.measure_queue(p.name, 0) queue;
drop function relay.measure_queue(text);

create view relay.sink_backlog as
select s.pipeline, s.name as sink, queue.events, queue.oldest_at,
       (select count(*) from relay.dead_letters d where (d.pipeline, d.sink) = (s.pipeline, s.name)) as dead_letters,
       queue.estimated
from relay.sinks s, relay.measure_queue(s.pipeline, (select min(lane) from unnest(checkpoints) lane)) queue;
select relay.grant_like_pipelines('relay.sink_backlog');

-- For exactly_once: the last write that each worker has begun to commit. The sink commits the receipt with the events,
-- so whoever fences the worker can ask for it, and acknowledge these rows if the sink has them.
create table relay.prepared_writes (
    worker           bigint not null references relay.workers on delete cascade,
    receipt          text not null,
    sink             text not null,
    queue_oid        bigint not null,           -- the queue that the numbers count in
    seqs             int8multirange not null,
    retried          boolean not null,          -- they are dead letters, not rows of the queue
    superseding_seqs bigint[] not null,         -- in a mirror, the events that make earlier dead letters needless,
    superseding_keys text[] not null,           -- and their keys
    primary key (worker, receipt)
);
select relay.grant_like_pipelines('relay.prepared_writes');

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

-- The names that a mirrored table with rules, and its columns, have had. A rule follows a rename by them, so they
-- outlast a recover.
create table relay.name_histories (
    pipeline text not null references relay.pipelines on delete cascade,
    server   text not null,                     -- the identity of the primary's database
    relation bigint not null,                   -- the table's OID there
    history  text not null,                     -- JSON
    primary key (pipeline, server, relation)
);
select relay.grant_like_pipelines('relay.name_histories');

-- The status page's charts: a pipeline's totals and backlogs of the last 15 minutes, stored only when they change.
-- This table and the next have no foreign key, which would make status wait for a setup.
create table relay.samples (
    pipeline text not null,
    taken_at timestamptz not null default clock_timestamp(),
    recorder bigint not null,                   -- a lease. Between samples of two recorders, nobody was watching.
    figures  jsonb not null,
    primary key (pipeline, taken_at)
);
select relay.grant_like_pipelines('relay.samples');

-- Each pipeline's last 50 problems.
create table relay.incidents (
    pipeline   text not null,
    signature  int not null,                    -- a hash of the stage and the text, without its figures
    stage      text not null,
    problem    text not null,
    started_at timestamptz not null,
    ended_at   timestamptz
);
create unique index open_incidents on relay.incidents (pipeline, signature) where ended_at is null;
select relay.grant_like_pipelines('relay.incidents');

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
               string_agg(quote_literal(case when typcategory = 'A' or typtype = 'm' then '{}' when typcategory = 'D' then 'epoch'
                                             when typname = 'uuid' then repeat('0', 32) when typname = 'pg_lsn' then '0/0'
                                             else '0' end), ', ') as dummies
        from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and attnotnull join pg_type t on t.oid = atttypid
        where relnamespace = 'relay'::regnamespace and relkind = 'r' and relname <> 'format'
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
