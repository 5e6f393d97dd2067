-- How the log's key sorted when the position was stored. A position means nothing once the key sorts in another way.
alter table relay.backfills add column key_order text;
