package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Log tables, and changes to them, that a plain subscription would get wrong without a word. */
class AwkwardTablesIT {
    @Test
    void aRetypedColumnKeepsItsSpellingOrBecomesADeadLetter() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table kept (id int primary key, k int, code int, flag boolean, ref uuid, price numeric);
                    create table by_id (id int primary key, k int);
                    create table outbox (id int primary key, k int, code int)
                    """);
            rig.setUp(Logs.pipeline("kept", "") + Logs.pipeline("by_id", "") + Logs.pipeline("outbox", ""));
            rig.primary.execute("insert into outbox values (1, 1, 7); delete from outbox");
            Logs.awaitStaged(rig, "outbox", 1);
            rig.relay("setup", "--pipeline", "outbox").orThrow();
            rig.primary.execute("""
                    insert into kept values (1, 1, 7, true, null, 1.50);
                    alter table kept alter code type text, alter flag type varchar(5), alter ref type text, alter price type text;
                    insert into kept values (2, 1, '007', 'yes', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11', '1e3'), (3, 1, ' +7', 'f', null, '.5');
                    alter table by_id alter id type text;
                    insert into by_id values ('0042', 1);
                    alter table outbox alter code type text;
                    insert into outbox values (2, 2, '007'), (3, 3, null);
                    delete from outbox
                    """);
            Logs.awaitStaged(rig, "outbox", 3);
            Logs.awaitStaged(rig, "kept", 3);
            Logs.awaitStaged(rig, "by_id", 42);

            rig.start("run");

            awaitRows(rig, "kept", rig.primary.json("select to_jsonb(kept) from kept order by id"));
            awaitRows(rig, "by_id", rig.primary.json("select to_jsonb(by_id) from by_id"));
            eventually(() -> assertThat(rig.relay("dead", "list", "outbox").stdout())
                    .contains("the column code changed its type"));
            assertThat(Logs.ids(rig, "outbox")).containsExactlyInAnyOrder(1L, 3L);
            rig.staging.execute("update relay.dead_letters set event = jsonb_set(event, '{code}', '\"007\"')");
            rig.relay("dead", "retry", "outbox", "--all").orThrow();
            eventually(() -> assertThat(Logs.events(rig, "outbox"))
                    .map(Published::json)
                    .contains(Json.parse("{\"id\": 2, \"k\": 2, \"code\": \"007\"}")));
        }
    }

    @Test
    void aDeletedRowHasItsStoredGeneratedColumnsOn18() throws Exception {
        try (Rig rig = new Rig()) {
            for (String table : List.of("whole", "listed", "upgraded")) {
                rig.primary.execute(
                        "create table " + table
                                + " (id int primary key, k int, twice int generated always as (k * 2) stored, tags text[] generated always as (array[k::text]) stored)");
            }
            rig.setUp(Logs.pipeline("whole", "")
                    + Logs.pipeline("listed", ", columns: [id, k, twice, tags]")
                    + Logs.pipeline("upgraded", ""));
            rig.primary.execute(
                    "alter publication " + Logs.capture(rig, "upgraded") + " set (publish_generated_columns = none)");
            rig.staging.execute("update relay.subscriptions set publication = null");
            rig.staging.execute(
                    "update relay.pipelines set columns = replace(columns::text, '\"streamed\": true', '\"streamed\": false')::jsonb where name = 'upgraded'");
            List<JsonNode> waiting =
                    rig.primary.json("insert into upgraded values (0, 5) returning to_jsonb(upgraded)");
            assertThat(rig.relay("setup").orThrow().stderr()).doesNotContain("generated column");

            List<JsonNode> rows = List.of();
            for (String table : List.of("whole", "listed", "upgraded")) {
                rows = rig.primary.json(
                        "insert into " + table + " as t values (1, 21), (2, null) returning to_jsonb(t)");
                rig.primary.execute("delete from " + table + " where id > 0");
            }
            rig.drain().orThrow();

            awaitRows(rig, "whole", rows);
            awaitRows(rig, "listed", rows);
            List<JsonNode> all = new ArrayList<>(waiting);
            all.addAll(rows);
            awaitRows(rig, "upgraded", all);
            assertThat(Logs.events(rig, "whole"))
                    .allSatisfy(event -> assertThat(event.value()).containsOnlyOnce("twice"));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void setupWarnsOfAGeneratedColumnThatReplicationDoesNotSend(int version) throws Exception {
        try (Rig rig = new Rig(version)) {
            rig.primary.execute("create table log (id int primary key, k int, twice int generated always as (k * 2) %s)"
                    .formatted(version == 18 ? "virtual" : "stored"));
            assertThat(rig.configure(Logs.pipeline("log", ""))
                            .relay("setup")
                            .orThrow()
                            .stderr())
                    .contains("generated column twice", "row is deleted");
        }
    }

    @Test
    void aRowThatMovesToAnotherPartitionRepeatsWithTheSameId() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.primary.execute("""
                    create table done (id bigint, k int, done boolean default false, primary key (id, done)) partition by list (done);
                    create table done_no partition of done for values in (false);
                    create table done_yes partition of done for values in (true);
                    create table tried (n serial, k int, day date default '2026-05-01', tries int default 0, primary key (day, n, tries)) partition by range (day);
                    create table tried_all partition of tried default partition by range (tries);
                    create table tried_never partition of tried_all for values from (0) to (1);
                    create table tried_before partition of tried_all default;
                    create table steps (job int, k int, state text, primary key (job, state)) partition by list (state)
                    """);
            Result setup = rig.configure(
                            Logs.pipeline("done", "") + Logs.pipeline("tried", "") + Logs.pipeline("steps", ""))
                    .relay("setup");
            assertThat(Logs.refusal(setup))
                    .containsPattern("done: warning: .*partitioned by done,.*the same id")
                    .containsPattern("tried: warning: .*partitioned by tries,.*the same id")
                    .containsPattern("relay: steps: .*partitioned by state,.*the source's id");
            Result init = Rig.command("init", "--source", rig.primary.url(), "--table", "done", "--output", "-");
            assertThat(init.orThrow().stdout()).contains("partitioned by done", "id: [id]");

            rig.primary.execute("""
                    insert into done (id, k) values (1, 1); update done set done = true;
                    insert into tried (k) values (1); update tried set tries = 1
                    """);
            rig.configure(Logs.pipeline("done", "") + Logs.pipeline("tried", ""))
                    .drain()
                    .orThrow();

            assertThat(Logs.events(rig, "done")).map(Published::id).containsExactly("1", "1");
            assertThat(Logs.events(rig, "tried"))
                    .map(Published::id)
                    .containsExactly("[\"2026-05-01\",1]", "[\"2026-05-01\",1]");
        }
    }

    @Test
    void aPartitionAttachedWithRowsIsAGapAndAnEmptyOneIsNot() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.primary.execute("create table log (id bigint primary key, k int, note text) partition by range (id)");
            rig.setUp(Logs.pipeline("log", ""));
            rig.primary.execute(
                    "create table a partition of log for values from (0) to (10); insert into log values (1, 1)");
            rig.primary.execute(
                    "create table b (like log including all); create table c (like b); insert into c values (21, 1)");
            rig.primary.execute(
                    "alter table log attach partition b for values from (10) to (20); insert into log values (11, 1)");
            Logs.awaitHealthy(rig);

            rig.primary.execute("alter table log attach partition c for values from (20) to (30)");
            assertThat(rig.problems()).contains("the partition c was attached", "relay recover log");
            Logs.recover(rig, "log", "");
            Logs.awaitStaged(rig, "log", 21);
            Logs.awaitHealthy(rig);

            rig.primary.execute(
                    "create table d (like b); insert into d values (31, 1); alter table log attach partition d default");
            assertThat(rig.problems()).contains("the partition d was attached");
        }
    }

    @Test
    void aColumnListPutOnThePublicationByHandStopsDeliveryAndInventsNoNull() throws Exception {
        try (Rig rig = new Rig()) {
            String pipelines = Logs.create(rig, "listed", "emptied");
            rig.setUp(pipelines);
            rig.primary.execute("""
                    alter publication %s set table listed (id, k);
                    alter publication %s set (publish = 'insert, truncate')
                    """.formatted(Logs.capture(rig, "listed"), Logs.capture(rig, "emptied")));
            rig.primary.execute("insert into listed values (1, 1, 'hush')");
            Logs.awaitStaged(rig, "listed", 1);

            assertThat(Logs.refusal(rig.drain()))
                    .containsPattern(
                            "relay: listed: .*column list by hand, which leaves out note.*exclude_columns.*relay recover listed")
                    .containsPattern("relay: emptied: .*more than INSERTs.*relay recover emptied");
            assertThat(rig.staging.column("select id from listed")).containsExactly("1");

            rig.relay("recover", "listed").orThrow();
            rig.relay("recover", "emptied").orThrow();
            rig.primary.execute(
                    "insert into listed values (2, 1, null); insert into emptied values (1, 1); truncate emptied");
            rig.drain().orThrow();
            awaitRows(
                    rig,
                    "listed",
                    List.of(Json.parse("{\"id\": 1, \"k\": 1}"), Json.parse("{\"id\": 2, \"k\": 1, \"note\": null}")));
            assertThat(Logs.ids(rig, "emptied")).containsExactly(1L);
        }
    }

    @Test
    void setupRefusesATableThatIsTooWideAndStatusGivesTheErrorOfOneThatHasBecomeSo() throws Exception {
        try (Rig rig = new Rig()) {
            String pipelines = Logs.create(rig, "wide", "widest", "grown", "checked");
            rig.primary.execute(addColumns("wide", 450, "float8 default 1/3.0")
                    + addColumns("widest", 333, "text default repeat('x', 23)"));
            assertThat(Logs.refusal(rig.configure(pipelines).relay("setup")))
                    .containsPattern("relay: wide: .*too many columns.*the source's columns")
                    .doesNotContain("relay: widest");
            rig.configure(pipelines.substring(pipelines.indexOf("widest:")));
            rig.primary.execute("insert into widest values (1, 1, repeat('x', 23))");
            Logs.awaitStaged(rig, "widest", 1);

            rig.primary.execute(addColumns("grown", 450, "float8 default 1/3.0"));
            assertThat(rig.relay("setup", "--pipeline", "grown").orThrow().stderr())
                    .contains("too many columns");
            rig.staging.execute("alter table checked add constraint short check (length(note) < 3)");
            rig.primary.execute("insert into grown values (1, 1, 'hush')");
            rig.primary.execute("insert into checked values (1, 1, 'hush')");
            eventually(() -> {
                assertThat(Logs.problems(rig).get("grown"))
                        .contains("row is too big: size", "relay recover grown --force");
                assertThat(Logs.problems(rig).get("checked")).contains("violates check constraint \"short\"");
            });
            assertThat(rig.relay("status").stdout()).doesNotContain("hush", "0.333");

            rig.configure(Logs.pipeline("grown", ", columns: [id, k, c1]"));
            Logs.recover(rig, "grown", "--force");
            Logs.awaitStaged(rig, "grown", 1);
            eventually(() -> assertThat(Logs.problems(rig).get("grown")).isEmpty());
        }
    }

    private static String addColumns(String table, int count, String type) {
        return IntStream.rangeClosed(1, count)
                .mapToObj(number -> "add c" + number + " " + type)
                .collect(joining(", ", "alter table " + table + " ", ";"));
    }

    @Test
    void setupAndStatusNameAnEncodingThatLetsInTextWhichCannotBeSent() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.primary.server().execute("postgres", "drop database " + rig.primary.name());
            rig.primary
                    .server()
                    .execute(
                            "postgres",
                            "create database " + rig.primary.name()
                                    + " encoding 'SQL_ASCII' locale 'C' template template0");
            Db primary = rig.primary;
            String warning = rig.configure(Logs.create(rig, "log"))
                    .relay("setup")
                    .orThrow()
                    .stderr();
            assertThat(warning).contains("the encoding SQL_ASCII", "ENCODING 'UTF8'");

            primary.execute("insert into log values (1, 1, E'caf\\351')");
            eventually(
                    () -> assertThat(rig.problems()).contains("public.log", "SQL_ASCII", "relay recover log --force"));
            assertThat(rig.problems()).doesNotContain("caf");

            primary.execute("update log set note = 'café'; "
                    + warning.replaceFirst("(?s).*(ALTER TABLE .* NOT VALID).*", "$1"));
            Logs.recover(rig, "log", "--force");
            assertThat(rig.staging.column("select note from log")).containsExactly("café");
            assertThatThrownBy(() -> primary.execute("insert into log values (2, 1, E'caf\\351')"))
                    .hasMessageContaining("invalid byte sequence");
            Logs.awaitHealthy(rig);
        }
    }

    private static void awaitRows(Rig rig, String name, List<JsonNode> expected) {
        eventually(() -> assertThat(Logs.events(rig, name)).as(name).hasSameSizeAs(expected));
        assertThat(Logs.events(rig, name)).as(name).map(Published::json).containsExactlyInAnyOrderElementsOf(expected);
    }
}
