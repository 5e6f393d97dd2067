package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PublicationIT {
    @Test
    void aColumnListStopsItsTableBeforeTheHiddenColumnIsSent() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(
                    "create table people (id int primary key, ssn text); create table pets (id int primary key)");
            Mirrors.setUp(rig, List.of("people", "pets"));
            String publication = rig.primary.value("select pubname from pg_publication");
            rig.primary.execute("alter publication " + publication + " set table people (id), pets");
            rig.primary.execute("insert into people values (1, 'secret'); insert into pets values (1)");

            rig.drain();
            rig.relay("setup");
            rig.drain();

            String remedy = "ALTER PUBLICATION " + publication + " DROP TABLE people";
            assertThat(rig.problems()).contains("has a column list", remedy);
            assertThat(Mirrors.records(rig, "people")).isEmpty();
            Mirrors.assertEqual(rig, "pets");

            rig.primary.execute(remedy);
            rig.drain().orThrow();
            Mirrors.assertEqual(rig, "people");
            rig.relay("status").orThrow();
        }
    }

    @ParameterizedTest
    @CsvSource({"tables, 'insert, update, delete, truncate'", "log, insert"})
    void anOptionThatWasChangedAndChangedBackIsAGapUntilRecover(String source, String publish) throws IOException {
        try (Rig rig =
                new Rig().withLog(source.equals("log") ? Rig.LOG_PIPELINE : Mirrors.PIPELINE.replace("m:", "p:"))) {
            String alter = "alter publication " + rig.primary.value("select pubname from pg_publication")
                    + " set (publish = '%s')";

            rig.primary.execute(alter.formatted("truncate"));
            rig.primary.execute(alter.formatted(publish));

            assertThat(rig.problems()).contains("changed by hand", "relay recover p");
            rig.relay("recover", "p").orThrow();
            rig.drain().orThrow();
            eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
        }
    }

    @Test
    void theWorkersRoleUnpublishesATableThatLosesItsKey() throws IOException {
        try (Rig rig = new Rig()) {
            String role = rig.primary.name() + "_run";
            rig.primary.execute("""
                    create table t (id int primary key, n int); insert into t values (1, 1);
                    create role %1$s login replication password 'x'; grant select on t to %1$s
                    """.formatted(role));
            Mirrors.setUp(rig, List.of("t"));
            rig.configure(Mirrors.PIPELINE.replace(
                    "$PRIMARY", rig.primary.url().replaceFirst("//[^@]*@", "//" + role + ":x@")));
            rig.start("run");

            rig.primary.execute("alter table t drop constraint t_pkey");

            eventually(() ->
                    assertThat(rig.problems()).contains("public.t is left out").doesNotContain("still published"));
            rig.primary.execute("update t set n = 2");
        }
    }

    @Test
    void aSetupThatMakesTheMissingUnpublishFunctionDoesNotWarnOfIt() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table t (id int primary key)");
            Mirrors.setUp(rig, List.of("t"));
            rig.primary.execute("drop schema " + rig.staging.value("select capture from relay.pipelines") + " cascade");
            String warning = "only the publication's owner";

            assertThat(rig.relay("doctor").stdout()).contains(warning);
            assertThat(rig.relay("setup").orThrow().stderr()).doesNotContain(warning);
            assertThat(rig.relay("doctor").stdout()).doesNotContain(warning);
        }
    }

    @Test
    void aSetupWhoseRoleCannotReadAMirroredTableStopsAndLeavesItPublished() throws IOException {
        try (Rig rig = new Rig()) {
            String role = rig.primary.name() + "_setup";
            rig.primary.execute("create table t (id int primary key); create role %s login replication password 'x'"
                    .formatted(role));
            Mirrors.setUp(rig, List.of("t"));
            rig.configure(Mirrors.PIPELINE.replace(
                    "$PRIMARY", rig.primary.url().replaceFirst("//[^@]*@", "//" + role + ":x@")));

            assertThat(rig.relay("setup").stderr()).contains("public.t cannot be copied by this role", "GRANT SELECT");
            assertThat(rig.primary.column("select tablename from pg_publication_tables"))
                    .containsExactly("t");
        }
    }

    @Test
    void aSetupWhoseRoleCannotReadATableThatAwaitsPublishingStops() throws IOException {
        try (Rig rig = new Rig()) {
            String role = rig.primary.name() + "_run";
            rig.primary.execute("""
                    create table t (id int primary key);
                    create role %1$s login replication password 'x'; grant select on t to %1$s
                    """.formatted(role));
            Mirrors.setUp(rig, List.of("t"));
            rig.configure(Mirrors.PIPELINE.replace(
                    "$PRIMARY", rig.primary.url().replaceFirst("//[^@]*@", "//" + role + ":x@")));
            rig.primary.execute("create table later (id int primary key); grant select on later to " + role);
            RelayProcess run = rig.start("run");
            eventually(() -> assertThat(rig.problems()).contains("public.later is not mirrored yet"));
            run.kill();

            rig.primary.execute("revoke select on later from " + role);

            assertThat(rig.relay("setup").stderr()).contains("public.later cannot be copied by this role");
        }
    }

    @Test
    void theManualsWaysToReplaceAKeyAndToUnlogATableWork() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table orders (id int primary key, region text); insert into orders values (1, null);
                    create table imports (id int primary key); insert into imports values (1)
                    """);
            Mirrors.setUp(rig, List.of("orders", "imports"));
            String manual = Files.readString(Path.of(System.getProperty("relay.root"), "docs/tables.md"));
            List<String> scripts = Pattern.compile("(?s)```sql\n(.*?)```")
                    .matcher(manual)
                    .results()
                    .map(block -> block.group(1))
                    .toList();
            assertThat(scripts).hasSize(2);

            for (String script : scripts) {
                rig.primary.execute(script.replace(
                        "relay_shop_1a2b3c4d", rig.staging.value("select capture from relay.pipelines")));
            }
            rig.primary.execute("insert into imports values (2); alter table imports set logged");
            rig.drain().orThrow();

            Mirrors.assertEqual(rig, "orders");
            Mirrors.assertEqual(rig, "imports");
        }
    }
}
