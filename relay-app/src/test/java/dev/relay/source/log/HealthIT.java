package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class HealthIT {
    @Test
    @Tag("long")
    void statusAndUntilEmptyNameEachPipelineThatNeedsAPersonWhileTheOthersRun() throws Exception {
        try (Rig rig = new Rig()) {
            String pipelines = Logs.create(rig, "paused", "broken", "rejected", "sound") + "  max_backlog_age: 1s\n";
            pipelines = pipelines.replace(
                    "broken:\n", "broken:\n  enrich: {ad: {query: select id from ads, match: {k: id}}}\n");
            rig.primary.execute("create table ads (id int primary key)");
            rig.setUp(pipelines);
            Logs.disable(rig, "paused");
            rig.primary.execute("drop table ads; insert into rejected values (1, 1, repeat('x', 2000000))");
            Stream.of("paused", "broken", "sound").forEach(name -> Logs.insert(rig, name, 1));
            eventually(() ->
                    assertThat(Logs.problems(rig).get("sound")).contains("over max_backlog_age", "start relay run"));

            assertThat(Logs.refusal(rig.drain()).lines().filter(line -> line.startsWith("relay: ")))
                    .satisfiesExactly(
                            line -> assertThat(line).contains("paused: ", "is disabled"),
                            line -> assertThat(line).contains("broken: ", "enrichment ad"),
                            line -> assertThat(line).contains("rejected: ", "dead letters"));
            assertThat(Logs.ids(rig, "sound")).containsExactly(1L);

            rig.start("run");
            eventually(() -> assertThat(Logs.problems(rig).get("broken")).contains("enrichment ad"));
            Result status = rig.relay("status");
            assertThat(status.exitCode()).isOne();
            assertThat(status.stdout())
                    .containsPattern("paused +unhealthy +0 ")
                    .containsPattern("rejected +unhealthy")
                    .containsPattern("sound +healthy");

            rig.primary.execute("create table ads (id int primary key)");
            rig.relay("setup").orThrow();
            rig.relay("dead", "discard", "rejected", "--all").orThrow();
            rig.drain().orThrow();
            assertThat(Logs.ids(rig, "paused")).containsExactly(1L);
            assertThat(Logs.ids(rig, "broken")).containsExactly(1L);
            Logs.awaitHealthy(rig);
        }
    }

    @Test
    void doctorListsEveryFailureAtOnceEachWithItsFix() throws Exception {
        try (Rig rig = new Rig()) {
            String role = "weak_" + rig.primary.name();
            Logs.create(rig, "log");
            rig.primary.execute("""
                    create table ads as select n as id, 'subject' as subject from generate_series(1, 100000) n;
                    analyze ads;
                    create role %s login password 'pw';
                    grant select on ads to %1$s
                    """.formatted(role));
            Postgres server = rig.primary.server();
            String pipelines = (Logs.pipeline("log", "") + """
                        - {type: kafka, name: picky, brokers: "$BROKERS", topic: $TOPIC, where: nope = 1}
                      enrich:
                        slow: {query: select * from ads, match: {k: id}}
                        wrong: {query: select * from adverts, match: {k: id}}
                    """ + Logs.pipeline("logs", ""))
                    .replace("$PRIMARY", server.url(rig.primary.name(), role, "pw"));
            rig.configure(server.url(rig.staging.name(), role, "pw"), pipelines);

            Result doctor = rig.relay("doctor");

            assertThat(doctor.exitCode()).isOne();
            assertThat(doctor.stdout())
                    .containsPattern("problem: .*GRANT SELECT")
                    .containsPattern("problem: .*ALTER ROLE . REPLICATION")
                    .containsPattern("problem: .*only the owner.*--print primary")
                    .containsPattern("problem: .*pg_create_subscription")
                    .containsPattern("problem: .*GRANT CREATE ON DATABASE.*--print staging")
                    .containsPattern("problem: sink picky: where.*nope")
                    .containsPattern("problem: enrichment wrong.*adverts")
                    .containsPattern("problem: .*has no table public.logs.*public.log")
                    .containsPattern("warning: enrichment slow reads all of .*ads.*Create an index")
                    .containsPattern("warning: .*max_slot_wal_keep_size");

            rig.setUp(Logs.pipeline("log", ""));
            rig.staging.execute("grant usage on schema relay to %s; grant select on all tables in schema relay to %1$s"
                    .formatted(role));
            rig.configure(server.url(rig.staging.name(), role, "pw"), Logs.pipeline("log", ""));
            List<String> grants = rig.relay("doctor")
                    .stdout()
                    .lines()
                    .filter(line -> line.contains("Run there: "))
                    .map(line -> line.replaceFirst(".*Run there: ", ""))
                    .toList();
            assertThat(grants).anyMatch(grant -> grant.contains(" ON log TO "));
            grants.forEach(rig.staging::execute);
            rig.relay("doctor").orThrow();
        }
    }
}
