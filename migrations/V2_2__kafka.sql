-- Part of format 2.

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

-- The ids that Kafka has given a mirror's topics. One that is deleted and made again has another, and none of the rows.
create table relay.topic_ids (
    pipeline text not null references relay.pipelines on delete cascade,
    sink     text not null,
    topic    text not null,
    topic_id text not null,                     -- '' while it does not exist
    primary key (pipeline, sink, topic)
);
select relay.grant_like_pipelines('relay.topic_ids');
