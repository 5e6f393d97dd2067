package dev.relay.source.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.Sql;
import dev.relay.sandbox.Postgres;
import dev.relay.testing.Db;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SetupIT {
    private static final String SHAPE_AND_WRITES = """
            select format('%s %s', attrelid::regclass, attname) from pg_attribute join pg_class c on c.oid = attrelid
            where relnamespace = 'public'::regnamespace
            union all select tgname from pg_trigger
            union all select evtname from pg_event_trigger
            union all select nspname from pg_namespace
            union all select format('%s %s', relname, relreplident) from pg_class where relnamespace = 'public'::regnamespace
            union all select format('%s %s', xmin, log) from log
            order by 1
            """;

    @ParameterizedTest
    @CsvSource({"15, 18", "18, 15", "18, 18"})
    void severalSetupsAtOnceMakeOneCaptureAndLeaveTheTableAlone(int primary, int staging) throws Exception {
        try (Rig rig =
                new Rig(SharedServers.postgres(primary), SharedServers.postgres(staging), SharedServers.kafka())) {
            rig.primary.execute("create table log (id int, k int, note text); insert into log values (1, 1, 'old')");
            List<String> before = rig.primary.column(SHAPE_AND_WRITES);
            String start = rig.primary.value("select pg_current_wal_lsn()");
            rig.configure(Logs.pipeline("log", ", id: [id]"));

            List<String> said = Stream.generate(() ->
                            CompletableFuture.supplyAsync(() -> rig.relay("setup"), work -> new Thread(work).start()))
                    .limit(3)
                    .toList()
                    .stream()
                    .map(setup -> setup.join().orThrow().stdout())
                    .toList();

            assertThat(said)
                    .filteredOn(text -> text.contains("log: set up."))
                    .singleElement()
                    .asString()
                    .contains("relay backfill log");
            assertThat(said)
                    .filteredOn(text -> text.contains("log: unchanged."))
                    .hasSize(2);
            String lsn = said.get(0).replaceFirst("(?s).* LSN (\\S+) .*", "$1");
            assertThat(rig.primary.value(
                            "select '%s'::pg_lsn between '%s' and pg_current_wal_lsn()".formatted(lsn, start)))
                    .isEqualTo("t");
            assertThat(rig.primary.column(SHAPE_AND_WRITES)).isEqualTo(before);
            assertThat(
                            rig.primary.column(
                                    "select failover from (select to_jsonb(s) ->> 'failover' = 'true' as failover, database from pg_replication_slots s) s where database = current_database()"))
                    .as("one slot, which survives a failover where the primary can")
                    .singleElement()
                    .matches(failover -> "t".equals(failover) == (primary == 18));

            rig.primary.execute("update log set note = 'still allowed'; delete from log");
            Logs.insert(rig, "log", 2);
            Logs.awaitStaged(rig, "log", 2);
            assertThat(rig.staging.column("select id from log")).containsExactly("2");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void printedScriptsHoldNoPasswordAndBuildAWorkingPipeline(int version, @TempDir Path directory) throws Exception {
        try (Rig rig = new Rig(version)) {
            String role = "dba_" + rig.primary.name();
            String password = "it's a\\ s3cr&t:/@é%41";
            String pipelines = Logs.create(rig, "log");
            rig.primary.execute("create role %s login replication password %s; grant select on log to %1$s"
                    .formatted(role, Sql.literal(password)));
            String url = rig.primary.server().url(rig.primary.name(), role, password);
            rig.configure(pipelines.replace("$PRIMARY", url));

            String forPrimary =
                    rig.relay("setup", "--print", "primary").orThrow().stdout();
            String forStaging =
                    rig.relay("setup", "--print", "staging").orThrow().stdout();

            assertThat(forPrimary + forStaging).doesNotContain("s3cr", Postgres.PASSWORD);
            assertThat(Logs.slots(rig)).isEmpty();
            assertThat(rig.primary.column("select pubname from pg_publication")).isEmpty();
            assertThat(rig.staging.value("select to_regnamespace('relay')")).isNull();
            assertThat(Logs.refusal(rig.relay("setup"))).contains("relay setup --print primary");

            psql(rig.primary, Files.writeString(directory.resolve("primary.sql"), forPrimary), "");
            assertThat(rig.relay("doctor").stdout()).contains("its slot holds WAL");
            psql(rig.staging, Files.writeString(directory.resolve("staging.sql"), forStaging), password);
            Logs.insert(rig, "log", 1);
            assertThat(rig.relay("setup").orThrow().stdout()).contains("log: unchanged.");

            rig.configure(Logs.pipeline("log", ", where: id <> 2").replace("$PRIMARY", url));
            for (String side : List.of("primary", "staging")) {
                String script = rig.relay("setup", "--print", side).orThrow().stdout();
                psql(
                        side.equals("primary") ? rig.primary : rig.staging,
                        Files.writeString(directory.resolve(side), script),
                        password);
            }
            Logs.insert(rig, "log", 2, 3);
            rig.drain().orThrow();
            assertThat(Logs.ids(rig, "log")).containsExactly(1L, 3L);
        }
    }

    private static void psql(Db database, Path script, String password) throws IOException {
        // Through a file, because the JVM's locale may not be able to pass every character as an argument.
        database.psql("\\set primary_password '"
                + password.replace("\\", "\\\\").replace("'", "''") + "'\n" + Files.readString(script));
    }

    @Test
    void anotherPipelinesIdleSlotIsNoGapThoughTheirNamesLookAlike() throws Exception {
        try (Rig rig = new Rig()) {
            rig.withLog("""
                    зеркало:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC.mirror}]
                    """ + Rig.LOG_PIPELINE.replaceFirst("p:", "заказы:"));

            assertThat(rig.staging.number("select count(gap) from relay.pipelines"))
                    .isZero();
        }
    }

    @Test
    void aSetupThatFailsLeavesNoSlotAndNoPasswordInTheServersLog() throws Exception {
        try (Rig rig = new Rig()) {
            Logs.create(rig, "log");
            String wrong = rig.primary.server().url(rig.primary.name(), Postgres.SUPERUSER, "mistyped-secret");
            rig.configure(Logs.pipeline("log", ", subscription_url: \"" + wrong + "\""));

            assertThat(Logs.refusal(rig.relay("setup")))
                    .contains("subscription_url")
                    .doesNotContain("mistyped-secret");

            assertThat(Logs.slots(rig)).isEmpty();
            assertThat(rig.primary.column("select pubname from pg_publication")).isEmpty();
            assertThat(rig.staging.server().log()).doesNotContain("mistyped-secret");
            rig.setUp(Logs.pipeline("log", ""));
            Logs.awaitHealthy(rig);
        }
    }

    @Test
    void tablesWhoseRowsCouldNotArriveAreRefused() throws Exception {
        try (Rig rig = new Rig()) {
            rig.setUp(Logs.create(rig, "log"));
            String others = Logs.create(rig, "parent", "scratch", "taken");
            rig.primary.execute("create table child () inherits (parent); alter table scratch set unlogged");
            rig.staging.execute("create table taken (precious text)");
            rig.configure(others + Logs.pipeline("log", "").replaceFirst("log:", "twin:"));

            assertThat(Logs.refusal(rig.relay("setup")))
                    .contains(
                            "parent: child inherits",
                            "scratch: scratch is unlogged",
                            "taken: staging already has a table",
                            "two sources cannot share one");
            assertThat(Logs.slots(rig)).hasSize(1);

            rig.configure(rig.primary.url(), Logs.pipeline("log", ""));
            assertThat(Logs.refusal(rig.relay("setup"))).contains("Create another database for staging");
            assertThat(rig.primary.value("select to_regnamespace('relay')")).isNull();
        }
    }

    @Test
    void anOwnerWhoIsNoSuperuserCanSetUpRotateThePasswordRecoverAndTearDown() throws Exception {
        try (Rig rig = new Rig(18)) {
            String role = "owner_" + rig.primary.name();
            String pipelines = Logs.create(rig, "log");
            rig.primary.execute("""
                    create role %1$s login replication password 'pw' in role pg_create_subscription;
                    alter table log owner to %1$s;
                    grant create on database %2$s, %3$s to %1$s
                    """.formatted(role, rig.primary.name(), rig.staging.name()));
            rig.staging.execute("grant create on schema public to " + role);
            Postgres server = rig.primary.server();
            rig.configure(
                    server.url(rig.staging.name(), role, "pw"),
                    pipelines.replace("$PRIMARY", server.url(rig.primary.name(), role, "pw")));

            rig.relay("setup").orThrow();
            Logs.disable(rig, "log");
            rig.primary.execute("alter role " + role + " password 'rotated'");
            Files.writeString(rig.file, Files.readString(rig.file).replace(":pw@", ":rotated@"));
            rig.relay("setup").orThrow();
            Logs.awaitHealthy(rig);
            rig.relay("recover", "log", "--force").orThrow();
            Logs.insert(rig, "log", 1);
            Logs.awaitStaged(rig, "log", 1);
            rig.relay("teardown", "log", "--force").orThrow();

            assertThat(Logs.slots(rig)).isEmpty();
        }
    }

    @Test
    void teardownRefusesToLoseEventsAndThenRemovesEverything() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.setUp(Logs.create(rig, "busy", "gone"));
            Logs.insert(rig, "busy", 1);

            assertThat(Logs.refusal(rig.relay("teardown", "busy"))).contains("1 events", "--force");
            assertThat(Logs.problems(rig).values()).containsOnly("");
            rig.relay("teardown", "busy", "--force").orThrow();
            assertThat(rig.relay("teardown", "busy").orThrow().stdout()).contains("is not set up");

            rig.configure("");
            assertThat(Logs.problems(rig).get("gone")).contains("left the configuration file", "relay teardown gone");
            rig.relay("teardown", "gone").orThrow();

            assertThat(Logs.slots(rig)).isEmpty();
            assertThat(rig.primary.column("select pubname from pg_publication")).isEmpty();
            assertThat(rig.staging.column("""
                    select subname from pg_subscription join pg_database d on d.oid = subdbid where datname = current_database()
                    union all select relname from pg_class where relname ~ 'busy|gone'
                    union all select pipeline from relay.lanes
                    """)).isEmpty();
            assertThat(rig.primary.number("select count(*) from busy")).isOne();
        }
    }

    @Test
    void thePipelineForWhichNoWalSenderIsLeftIsRefused() throws Exception {
        try (Postgres primary = Postgres.startLocal(18, Map.of("max_wal_senders", "2"));
                Rig rig = new Rig(primary, SharedServers.postgres(18), SharedServers.kafka())) {
            rig.configure(Logs.create(rig, "first", "second", "third"));

            assertThat(Logs.refusal(rig.relay("setup"))).containsOnlyOnce("has no WAL sender free");
            assertThat(rig.staging.column("select name from relay.pipelines order by 1"))
                    .containsExactly("first", "second");
        }
    }
}
