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
