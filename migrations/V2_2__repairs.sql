-- A repair is a sweep that also sends the rows that the sink lacks or holds differently, as after a gap.
alter table relay.sweeps add column repair boolean not null default false;
create index sweeps_by_table on relay.sweeps (pipeline, schema_name, table_name);
