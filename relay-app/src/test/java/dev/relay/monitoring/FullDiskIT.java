package dev.relay.monitoring;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import java.sql.Connection;
import org.junit.jupiter.api.Test;

/** An ordinary user cannot mount a small file system, so triggers refuse new rows as a full disk would. */
class FullDiskIT {
    private static final String PIPELINES = """
            log:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
            tables:
              source: {type: tables, url: "$PRIMARY", include: [public.t]}
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.t}]
            """;

    /** Dead rows take space too, so only smaller files end the failure. */
    private static final String FULL_DISK = """
            create function full_disk() returns trigger language plpgsql as $$ begin
                if pg_relation_size('public.log') + pg_relation_size('relay.queue_tables') > 200000 then
                    raise disk_full using message = 'could not extend file: No space left on device';
                end if;
                return new;
            end $$;
            create trigger full_disk before insert on log for each row execute function full_disk();
            alter table log enable always trigger full_disk;
            create trigger full_disk before insert on relay.queue_tables for each row execute function full_disk();
            create trigger full_disk before insert on relay.problems for each row execute function full_disk();
            """;

    @Test
    void captureThatStagingHasNoRoomForIsAProblemAndResumesOnceTheQueuesHaveDrained() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute(
                    "create table log (id serial primary key, k int, note text); create table t (id serial primary key)");
            rig.setUp(PIPELINES);
            assertThat(rig.staging.number("select pg_relation_size('relay.reserve')"))
                    .isGreaterThan(400_000);
            assertThat(rig.staging.column("""
                            select name from unnest('{workers,problems,topic_claims,topic_ids}'::text[]) name
                            where pg_relation_size('relay.' || name) = 0
                            """))
                    .as("tables that a worker could not begin to write on a full disk")
                    .isEmpty();
            rig.primary.execute("insert into log (k, note) select 1, repeat('x', 1000) from generate_series(1, 300)");
            rig.awaitBacklog(300);
            String role = "lesser_" + rig.staging.name();
            rig.staging.execute(FULL_DISK + """
                    create role %1$s login password 'pw';
                    grant usage on schema relay, public to %1$s;
                    grant select, insert, update, delete on all tables in schema relay, public to %1$s
                    """.formatted(role));
            rig.configure(rig.staging.server().url(rig.staging.name(), role, "pw"), PIPELINES);
            rig.primary.execute("insert into log (k) values (1); insert into t default values");

            // The lock keeps the queue from draining.
            try (Connection lock = rig.staging.begin("select from log limit 1 for update")) {
                rig.start("run");
                eventually(() -> assertThat(StallIT.pipelines(rig)).hasSize(2).allSatisfy(pipeline -> {
                    assertThat(pipeline.path("problems").toString()).containsPattern("full disk|disk is full");
                    assertThat(pipeline.toString()).doesNotContainIgnoringCase("start relay run");
                }));
                assertThat(rig.staging.number("select count(*) from relay.problems"))
                        .isZero();
                assertThat(rig.staging.number("select count(*) from log")).isEqualTo(300);
                lock.rollback();
            }

            assertThat(rig.awaitPublished(301)).hasSize(301);
            eventually(() -> assertThat(rig.published(rig.topic + ".t")).hasSize(1));
            eventually(() -> assertThat(StallIT.problems(rig)).containsOnly("[]"));
        }
    }
}
