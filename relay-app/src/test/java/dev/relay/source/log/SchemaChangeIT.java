package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.Page;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Workers have only the privileges that the manual grants. Each event is held to what the primary said of its row. */
class SchemaChangeIT {
    private static final String SECRET = "hush";

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    @Tag("long")
    void runningWorkersFollowEveryChange(int version) throws Exception {
        try (Rig rig = new Rig(version)) {
            rig.primary.execute("""
                    create table log (id int primary key, k int, note text, ip text default 'hush', n int,
                        price numeric(10, 2), day date, code int, planned int, ref uuid, doc text)
                    """);
            setUpWithLeastPrivileges(rig, Logs.pipeline("log", ", exclude_columns: [ip]"), "log");
            RelayProcess worker = rig.start("run");

            expect(rig, "", "(id, k, note) values (1, 7, 'first')");
            expect(rig, "add extra text", "(id, k, extra) values (2, 7, 'added')");
            expect(rig, "add flag boolean not null default true", "(id, k) values (3, 7)");
            expect(rig, "drop note", "(id, k) values (4, 7)");
            expect(rig, "rename extra to \"Ex tra\"", "(id, k, \"Ex tra\") values (5, 7, 'renamed')");
            expect(rig, "rename k to owner", "(id, owner) values (6, 7)");
            expect(rig, "rename ip to address", "(id, owner) values (7, 7)");
            expect(rig, "rename id to log_id", "(log_id, owner) values (8, 7)");
            expect(
                    rig,
                    "alter n type bigint, alter price type numeric(14, 6), alter day type timestamptz",
                    "(log_id, owner, n, price, day) values (9, 7, 1e15, 1.234567, '2026-05-01 12:34:56.789+02')");
            expect(
                    rig,
                    "alter code type text, alter ref type text, alter doc type jsonb using doc::jsonb",
                    "(log_id, owner, code, ref, doc) values (10, 7, 'A-7', 'no uuid', '{\"a\": [1, null]}')");
            expect(rig, "alter owner type text", "(log_id, owner) values (11, '7')");
            expect(rig, "add twice int generated always as (log_id * 2) stored", "(log_id, owner) values (12, '7')");

            assertThat(Logs.events(rig, "log")).hasSize(12).allSatisfy(event -> {
                assertThat(event.key()).isEqualTo("7");
                assertThat(event.value()).doesNotContain(SECRET);
            });
            Logs.awaitHealthy(rig);
            rig.relay("doctor").orThrow();
            assertThat(rig.relay("setup").orThrow().stdout()).contains("log: unchanged.");

            rig.primary.execute("alter table log drop owner");
            eventually(() -> assertThat(Logs.problems(rig).get("log")).contains("which was dropped", "Name another"));
            assertThat(worker.terminate()).isZero();
        }
    }

    private static void expect(Rig rig, String change, String row) {
        if (!change.isEmpty()) {
            rig.primary.execute("alter table log " + change);
        }
        JsonNode expected = rig.primary
                .json("insert into log " + row + " returning to_jsonb(log) - 'ip' - 'address'")
                .get(0);
        Instant start = Instant.now();
        eventually(() -> assertThat(Logs.events(rig, "log"))
                .as(change)
                .map(Published::json)
                .contains(expected));
        assertThat(Duration.between(start, Instant.now())).as(change).isLessThan(Duration.ofSeconds(30));
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void changesMadeWhileNoWorkerRanLoseNothingAndInventNoNull(int version) throws Exception {
        try (Rig rig = new Rig(version)) {
            String pipelines = Logs.create(rig, "renamed", "dropped", "filled", "reused", "action_states");
            Logs.create(rig, "hidden");
            rig.primary.execute("alter table action_states add code int");
            setUpWithLeastPrivileges(
                    rig,
                    pipelines + Logs.pipeline("hidden", ", exclude_columns: [note]"),
                    "renamed, dropped, filled, reused, action_states, hidden");
            rig.staging.execute(Page.of("schema-changes").recipe("Before a column becomes text"));
            rig.primary.execute("""
                    alter table renamed add a int;             insert into renamed values (1, 1, 'x', 11);
                    alter table renamed rename a to b;         insert into renamed values (2, 1, 'x', 22);
                    alter table renamed rename b to c;         insert into renamed values (3, 1, 'x', 33);

                    alter table dropped add a text;            insert into dropped values (1, 1, 'x', 'brief');
                    alter table dropped drop a;                insert into dropped values (2, 1, 'x');

                    alter table filled add a int;              insert into filled values (1, 1, 'x', 11);
                    alter table filled add b int default 5;    insert into filled values (2, 1, 'x', 22);

                    insert into reused values (1, 1, 'old');
                    alter table reused rename note to was;
                    alter table reused add note text;          insert into reused values (2, 1, 'kept', 'new');

                    insert into action_states values (1, 1, 'x', 7);
                    alter table action_states alter code type text;
                    insert into action_states values (2, 1, 'x', '007');

                    alter table hidden rename note to a;       insert into hidden values (1, 1, 'hush');
                    alter table hidden rename a to b;          insert into hidden values (2, 1, 'hush');
                    alter table hidden drop b;                 insert into hidden values (3, 1);
                    """);
            eventually(() ->
                    assertThat(Logs.problems(rig).get("renamed")).contains("a change to the columns", "relay run"));

            RelayProcess worker = rig.start("run");

            awaitEvents(rig, "renamed", rig.primary.json("select to_jsonb(r) from renamed r order by id"));
            awaitEvents(rig, "action_states", rig.primary.json("select to_jsonb(r) from action_states r order by id"));
            awaitEvents(rig, "hidden", rig.primary.json("select to_jsonb(r) from hidden r order by id"));
            awaitEvents(rig, "dropped", json("{'id':1,'k':1,'note':'x','a':'brief'}", "{'id':2,'k':1,'note':'x'}"));
            awaitEvents(
                    rig, "filled", json("{'id':1,'k':1,'note':'x','a':11}", "{'id':2,'k':1,'note':'x','a':22,'b':5}"));
            awaitEvents(rig, "reused", json("{'id':1,'k':1,'note':'old'}", "{'id':2,'k':1,'was':'kept','note':'new'}"));

            eventually(() -> assertThat(rig.staging.value("select columns from relay.pipelines where name = 'filled'"))
                    .doesNotContain(String.valueOf(ColumnHistory.UNSETTLED)));
            JsonNode realNull = rig.primary
                    .json("insert into filled values (3, 1, 'x', 33, null) returning to_jsonb(filled)")
                    .get(0);
            eventually(() ->
                    assertThat(Logs.events(rig, "filled")).map(Published::json).contains(realNull));
            Logs.awaitHealthy(rig);
            assertThat(worker.log()).doesNotContain(SECRET);
        }
    }

    private static List<JsonNode> json(String... objects) {
        return Stream.of(objects)
                .map(object -> Json.parse(object.replace('\'', '"')))
                .toList();
    }

    private static void awaitEvents(Rig rig, String name, List<JsonNode> expected) {
        eventually(() -> assertThat(Logs.events(rig, name)).as(name).hasSameSizeAs(expected));
        assertThat(Logs.events(rig, name)).as(name).map(Published::json).isEqualTo(expected);
    }

    private static void setUpWithLeastPrivileges(Rig rig, String pipelines, String tables) {
        String primaryUrl = grant(
                rig.primary,
                Page.of("privileges")
                        .recipe("The workers' role on the primary")
                        .replace("public.action_states", tables));
        String subscribed = pipelines.replace("type: log,", "type: log, subscription_url: \"" + primaryUrl + "\",");
        rig.setUp(subscribed);
        String stagingUrl = grant(rig.staging, Page.of("privileges").recipe("The workers' role on staging"));
        rig.configure(stagingUrl, subscribed.replace("$PRIMARY", primaryUrl));
    }

    /** Roles are shared by a cluster, so each database gets its own. Returns its address. */
    private static String grant(Db database, String recipe) {
        String role = "run_" + database.name();
        database.execute(recipe.replace("relay_run", role));
        return database.server().url(database.name(), role, "choose-one");
    }
}
