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
    paced_until timestamptz,                                     -- the events let through by max_rate are paid off at this time
    primary key (pipeline, name)
) with (fillfactor = 25);
select relay.grant_like_pipelines('relay.sinks');

delete from relay.lanes;
alter table relay.lanes
    add column sink text not null,
    drop constraint lanes_pkey,
    add primary key (pipeline, sink, lane),
    add foreign key (pipeline, sink) references relay.sinks on delete cascade;

-- A dead worker of format 1, or of a sink that has been renamed, has to be fenced by several sinks.
alter table relay.workers add column fenced_by text[] not null default '{}';

-- The relay_seq up to which a sink has the rows of every lane.
create function relay.checkpoint(pipeline text, sink text) returns bigint
    language sql stable
    return coalesce((select min(lane) from relay.sinks s, unnest(checkpoints) lane where (s.pipeline, s.name) = ($1, $2)), 0);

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
