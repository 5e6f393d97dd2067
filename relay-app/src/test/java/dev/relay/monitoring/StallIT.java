package dev.relay.monitoring;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.bson.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A pipeline is unhealthy when its changes wait too long, wherever that is, and only then. */
class StallIT {
    private static final String TABLES =
            "create table log (id serial primary key, k int); create table t (id serial primary key); create table other (id int)";
    private static final String PIPELINES = """
            log:
              source: {type: log, url: "$PRIMARY", table: log, key: [k]}
              max_backlog_age: %1$s
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
            tables:
              source: {type: tables, url: "$PRIMARY", include: [public.t]}
              max_backlog_age: %1$s
              sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.t}]
            """;
    private static final String ROWS = "insert into log (k) values (1); insert into t default values";

    @Test
    @Tag("long")
    void aStandbyThatHoldsChangesBackIsNamedOnceOneOfThemIsOverdue() throws Exception {
        try (Postgres server = Postgres.start(18, Map.of());
                Rig rig = new Rig(server, SharedServers.postgres(18), SharedServers.kafka())) {
            rig.primary.execute(TABLES);
            rig.primary.execute("select pg_create_physical_replication_slot('away', true)");
            rig.setUp(PIPELINES.formatted("2s"));
            rig.start("run");
            rig.awaitWorkers(2);
            awaitStandbys(rig, "away, never_made");
            eventually(() -> assertThat(pipelines(rig))
                    .allSatisfy(pipeline -> assertThat(pipeline.path("notes").toString())
                            .contains("synchronized_standby_slots names away")));

            try (Connection open = rig.primary.begin(ROWS)) {
                await().during(Duration.ofSeconds(3)).atMost(Rig.PATIENCE).untilAsserted(() -> {
                    rig.primary.execute("insert into other values (1)");
                    assertThat(problems(rig)).containsOnly("[]");
                });
                open.commit();
            }

            eventually(() -> assertThat(problems(rig))
                    .hasSize(2)
                    .allSatisfy(problem -> assertThat(problem)
                            .contains(
                                    "a change has waited at the source",
                                    "away, whose standby is not connected",
                                    "never_made, which is not a physical slot",
                                    "out of synchronized_standby_slots")));
            assertThat(pipelines(rig))
                    .allMatch(
                            pipeline -> pipeline.path("replication_lag_seconds").asLong() >= 2);
            assertThat(rig.relay("doctor").stdout()).containsPattern("problem: a change has waited .* names away");
            assertThat(rig.published()).isEmpty();

            awaitStandbys(rig, "");
            assertThat(rig.awaitPublished(1)).hasSize(1);
            eventually(() -> assertThat(problems(rig)).containsOnly("[]"));
            assertThat(rig.primary.number("select count(*) from pg_replication_slots where temporary"))
                    .isZero();
        }
    }

    private static void awaitStandbys(Rig rig, String slots) {
        rig.primary.execute("alter system set synchronized_standby_slots = '" + slots + "'");
        rig.primary.execute("select pg_reload_conf()");
        eventually(() ->
                assertThat(rig.primary.value("show synchronized_standby_slots")).isEqualTo(slots));
    }

    @Test
    void eventsThatHaveWaitedHalfAMinuteWithNoWorkerAreAProblemInStagingAndAtTheSource() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.primary.execute(TABLES);
            rig.setUp(PIPELINES.formatted("15min"));
            rig.primary.execute("insert into log (k) values (1)");
            commitAMinuteAgo(rig, "insert into other values (1)");
            rig.awaitBacklog(1);
            assertThat(problems(rig)).containsOnly("[]");

            rig.staging.execute("update log set relay_at = now() - interval '31s'");
            commitAMinuteAgo(rig, "insert into t default values");

            assertThat(problems(rig))
                    .satisfiesExactly(
                            log -> assertThat(log).contains("the oldest event has waited", "start relay run"),
                            tables -> assertThat(tables)
                                    .contains("a change has waited at the source", "start relay run"));
            assertThat(rig.relay("doctor").orThrow().stdout())
                    .contains("warning: the oldest event has waited", "warning: a change has waited");

            // What is staged does not wait at the source, even if the slot has not been told.
            String staged = rig.primary.value("select pg_current_wal_lsn()");
            rig.staging.execute("update relay.streams set position = '" + staged + "'");
            rig.primary.execute("insert into t default values");
            assertThat(problems(rig).get(1)).isEqualTo("[]");
        }
    }

    /** A transaction that has a replication origin may give its own commit time. */
    private static void commitAMinuteAgo(Rig rig, String sql) {
        String origin = "o" + System.nanoTime();
        rig.primary.execute("""
                select pg_replication_origin_create('%1$s');
                select pg_replication_origin_session_setup('%1$s');
                select pg_replication_origin_xact_setup('0/1', now() - interval '61s');
                %2$s
                """.formatted(origin, sql));
    }

    @Test
    @Tag("long")
    void eachSourceIsHealthyWhileOnlyOthersChangeAndUnhealthyBehindAFrozenProcess() throws Exception {
        try (Rig rig = new Rig();
                MongoClient mongo = MongoClients.create(SharedServers.mongo().url())) {
            rig.primary.execute(TABLES);
            mongo.getDatabase(rig.topic).createCollection("c");
            rig.setUp(PIPELINES.formatted("1s") + """
                    mongodb:
                      source: {type: mongodb, url: "$MONGO", include: ["$TOPIC.c"]}
                      max_backlog_age: 1s
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.c}]
                    """);
            RelayProcess relay = rig.start("run");
            rig.awaitWorkers(3);
            eventually(() -> assertThat(
                            rig.staging.number("select count(*) from relay.streams where relay.is_alive(owner)"))
                    .isEqualTo(2));
            await().during(Duration.ofSeconds(3)).atMost(Rig.PATIENCE).untilAsserted(() -> {
                rig.primary.execute("insert into other values (1)");
                mongo.getDatabase(rig.topic).getCollection("other").insertOne(new Document());
                assertThat(problems(rig)).containsOnly("[]");
            });

            relay.freeze();
            rig.primary.execute(ROWS);
            mongo.getDatabase(rig.topic).getCollection("c").insertOne(new Document());
            eventually(() -> assertThat(problems(rig))
                    .satisfiesExactly(
                            log -> assertThat(log).contains("the oldest event has waited"),
                            tables -> assertThat(tables).contains("a change has waited at the source"),
                            mongodb -> assertThat(mongodb).contains("over max_backlog_age")));

            relay.thaw();
            eventually(() -> assertThat(problems(rig)).containsOnly("[]"));
        }
    }

    @Test
    @Tag("long")
    void aCaptureThatStreamsForAWhileBeforeEachFailureIsUnhealthyThroughout() throws Exception {
        try (Rig rig = new Rig(SharedServers.postgres(15), SharedServers.postgres(18), SharedServers.kafka())) {
            rig.primary.execute(TABLES);
            rig.setUp(PIPELINES.formatted("15min"));
            rig.staging.execute("""
                    create function fail() returns trigger language plpgsql as $$ begin
                        perform pg_sleep(1);
                        raise io_error;
                    end $$;
                    create trigger fail before insert on log for each row execute function fail();
                    alter table log enable replica trigger fail;
                    create trigger fail before insert on relay.queue_tables for each row execute function fail()
                    """);
            rig.start("run");
            rig.primary.execute(ROWS);

            eventually(() -> assertThat(problems(rig).get(0)).contains("keeps failing"));
            await().during(Duration.ofSeconds(3))
                    .atMost(Duration.ofSeconds(20))
                    .untilAsserted(() -> assertThat(problems(rig)).doesNotContain("[]"));

            rig.staging.execute("drop function fail cascade");
            assertThat(rig.awaitPublished(1)).hasSize(1);
            eventually(() -> assertThat(problems(rig)).containsOnly("[]"));
        }
    }

    static List<JsonNode> pipelines(Rig rig) {
        return Json.parse(rig.relay("status", "--json").stdout())
                .path("pipelines")
                .valueStream()
                .toList();
    }

    static List<String> problems(Rig rig) {
        return pipelines(rig).stream()
                .map(pipeline -> pipeline.path("problems").toString())
                .toList();
    }
}
