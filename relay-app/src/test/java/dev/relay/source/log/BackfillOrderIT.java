package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Which event a log's backfill leaves each key on. In these tables, {@code n} rises with each commit. */
class BackfillOrderIT {
    private static final int OLD_ROWS = 21_000;
    private static final int KEYS = 40;

    @Test
    @Tag("long")
    void everyKeyEndsOnItsNewestEventThoughTheBackfillIsKilledAndTheLiveRowsAreDeleted() throws Exception {
        try (Rig rig = new Rig(15)) {
            // The live rows' ids are not in the order of their commits.
            rig.primary.execute("""
                    create sequence falling increment -1 maxvalue 1000000;
                    create table numbered (id bigint primary key default nextval('falling'), k int, n int);
                    create table shuffled (id uuid primary key default gen_random_uuid(), k int, n int);
                    insert into numbered select n, n %% %2$d, n from generate_series(1, %1$d) n;
                    insert into shuffled (k, n) select k, n from numbered order by n
                    """.formatted(OLD_ROWS, KEYS));
            List<String> tables = List.of("numbered", "shuffled");
            String pipelines = Logs.pipeline("numbered", "") + Logs.pipeline("shuffled", "");
            rig.setUp(pipelines);
            rig.configure(lesserRole(rig), pipelines);
            Map<String, Integer> newest = new HashMap<>();
            for (int n = 1; n <= OLD_ROWS; n++) {
                newest.put(String.valueOf(n % KEYS), n);
            }

            write(rig, 0, newest);
            tables.forEach(table -> eventually(() -> assertThat(rig.staging.number("select count(*) from " + table))
                    .isOne()));
            for (RelayProcess first : start(rig, tables, "5000")) {
                eventually(() -> assertThat(first.log()).contains("waiting for relay run"));
                first.kill();
            }
            Stream.of(1, 2, 2, 3).forEach(key -> write(rig, key, newest));
            rig.drain().orThrow();

            rig.start("run");
            List<RelayProcess> resumed = start(rig, tables, "500000");
            for (int turn = 0; resumed.stream().anyMatch(RelayProcess::isAlive); turn++) {
                // Each key soon falls silent, so that no later event hides a wrong order.
                write(rig, 4 + turn / 10 % 30, newest);
            }
            resumed.forEach(backfill -> assertThat(backfill.stdout()).contains("queued " + OLD_ROWS + " rows"));
            rig.drain().orThrow();

            for (String table : tables) {
                List<Published> events = Logs.events(rig, table);
                assertThat(lastOf(rig, table)).as(table).isEqualTo(newest);
                assertThat(events.stream()
                                .map(BackfillOrderIT::n)
                                .filter(n -> n <= OLD_ROWS)
                                .distinct())
                        .hasSize(OLD_ROWS);
                assertThat(events.stream()
                                .filter(event -> event.header("relay_replay") != null)
                                .count())
                        .as("at most one repeat for each key in each of three chunks")
                        .isLessThanOrEqualTo(OLD_ROWS + 3 * KEYS);
            }
            assertNothingIsRecorded(rig);
        }
    }

    @Test
    void recoversBackfillEndsEachSinkAndTopicOnItsNewestEventAndAPersonsReplayComesLast() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table log (id text primary key, key int, n int, event text, created_at timestamptz default now())
                    """);
            rig.setUp("""
                    log:
                      source: {type: log, url: "$PRIMARY", table: log, key: [key]}
                      sinks:
                        - {type: kafka, name: all, brokers: "$BROKERS", topic: $TOPIC.all}
                        - {type: kafka, name: odd, brokers: "$BROKERS", topic: $TOPIC.odd, where: "n % 2 = 1"}
                        - {type: kafka, name: kinds, brokers: "$BROKERS", topic: "$TOPIC.{event}"}
                    """);
            // This one still waits when capture is rebuilt, and is older than the rows that are missed.
            rig.primary.execute("insert into log values ('m', 2, 1, 'a')");
            eventually(() ->
                    assertThat(rig.staging.number("select count(*) from log")).isOne());
            loseSlot(rig, "log");
            Stream.of(
                            "insert into log values ('z', 1, 3, 'a')",
                            "insert into log values ('y', 2, 5, 'a')",
                            "insert into log values ('x', 2, 7, 'a')",
                            "update log set n = n where id = 'y'")
                    .forEach(rig.primary::execute);
            rig.relay("recover", "log").orThrow();
            rig.primary.execute("""
                    insert into log values ('c', 1, 9, 'b'), ('b', 1, 10, 'a'), ('a', 1, 12, 'b'); delete from log where n > 8
                    """);
            rig.drain().orThrow();

            rig.relay("backfill", "log", "--where", "age(xmin) between 0 and age('3'::xid)")
                    .orThrow();
            rig.drain().orThrow();

            assertThat(lastOf(rig, "all")).isEqualTo(Map.of("1", 12, "2", 7));
            assertThat(lastOf(rig, "odd")).isEqualTo(Map.of("1", 9, "2", 7));
            assertThat(lastOf(rig, "a")).isEqualTo(Map.of("1", 10, "2", 7));
            assertNothingIsRecorded(rig);

            int sent = Logs.events(rig, "all").size();
            rig.relay("backfill", "log", "--sink", "odd").orThrow();
            rig.relay("backfill", "log", "--sink", "kinds", "--where", "n = 5").orThrow();
            rig.drain().orThrow();

            assertThat(Logs.events(rig, "all")).hasSize(sent);
            assertThat(lastOf(rig, "odd")).containsEntry("2", 7);
            assertThat(lastOf(rig, "a")).containsEntry("2", 5);
        }
    }

    @Test
    void recoversBackfillDoesNotRankRowsByIdsFromACachedSequence() throws Exception {
        try (Rig rig = new Rig(15);
                Connection early = rig.primary.connect();
                Connection late = rig.primary.connect()) {
            rig.primary.execute("""
                    create table generated (id bigint generated always as identity (cache 100) primary key, k int, n int);
                    create sequence ids cache 100;
                    create table defaulted (id bigint primary key default nextval('ids'), k int, n int);
                    create table counted (id uuid primary key default gen_random_uuid(), k int, n int,
                        counter bigint generated always as identity (cache 100))
                    """);
            List<String> tables = List.of("generated", "defaulted", "counted");
            rig.setUp(tables.stream().map(table -> Logs.pipeline(table, "")).collect(joining()));

            for (String table : tables) {
                loseSlot(rig, table);
                // These draw 1, 101 and 2.
                Sql.execute(early, "insert into " + table + " (k, n) values (1, 1)");
                Sql.execute(late, "insert into " + table + " (k, n) values (1, 2)");
                Sql.execute(early, "insert into " + table + " (k, n) values (1, 3)");
                Logs.recover(rig, table, "");
            }
            rig.drain().orThrow();

            tables.forEach(table -> assertThat(lastOf(rig, table)).as(table).isEqualTo(Map.of("1", 3)));
        }
    }

    @Test
    void commitTimestampsRankTheRowsOfTransactionsThatOverlapped() throws Exception {
        try (Postgres server = Postgres.start(18, Map.of("track_commit_timestamp", "on"));
                Rig rig = new Rig(server, SharedServers.postgres(18), SharedServers.kafka())) {
            rig.primary.execute(
                    "create table log (id bigint generated always as identity (cache 100) primary key, k int, n int)");
            rig.setUp(Logs.pipeline("log", ""));
            loseSlot(rig, "log");

            // The transaction that commits last has the lower id of its own, and gives its rows the lower ids.
            try (Connection slow = rig.primary.begin("insert into log (k, n) values (2, 1)")) {
                rig.primary.execute("insert into log (k, n) values (1, 2)");
                Sql.execute(slow, "insert into log (k, n) values (1, 3)");
                slow.commit();
            }
            Logs.recover(rig, "log", "");
            rig.drain().orThrow();

            assertThat(lastOf(rig, "log")).isEqualTo(Map.of("1", 3, "2", 1));
        }
    }

    @Test
    void recoversBackfillBeginsAtAMomentAndNotAtATransactionId() throws Exception {
        try (Postgres server = Postgres.start(15, Map.of());
                Rig rig = new Rig(server, SharedServers.postgres(18), SharedServers.kafka())) {
            rig.primary.execute("create table log (id bigint generated always as identity primary key, k int, n int)");
            rig.setUp(Logs.pipeline("log", ""));
            RelayProcess worker = rig.start("run");
            try (Connection slow = rig.primary.begin("select pg_current_xact_id()");
                    Connection open =
                            rig.primary.begin("savepoint s; insert into log (k, n) values (2, 1); release s")) {
                // Key 1 gets its older row from a transaction that began after the open one, and its newer from before.
                rig.primary.execute("insert into log (k, n) values (1, 2)");
                Sql.execute(slow, "insert into log (k, n) values (1, 3)");
                slow.commit();
                String oldest = Sql.value(open, "select pg_current_xact_id()");
                eventually(() -> assertThat(rig.staging.value("select delivered_xid from relay.pipelines"))
                        .isEqualTo(oldest));
                worker.kill();
                loseSlot(rig, "log");
                open.commit();
            }
            rig.primary.execute("insert into log (k, n) values (3, 4)");
            Logs.recover(rig, "log", "");
            rig.drain().orThrow();

            assertThat(lastOf(rig, "log")).isEqualTo(Map.of("1", 3, "2", 1, "3", 4));
        }
    }

    @Test
    void aRecordingThatNoBackfillUsesEndsAfterADay() throws Exception {
        try (Rig rig = new Rig()) {
            rig.setUp(Logs.create(rig, "log"));
            rig.relay("recover", "log", "--force").orThrow();
            Logs.insert(rig, "log", 1);
            eventually(() -> assertThat(rig.staging.number("select count(*) from relay.recorded_events"))
                    .isOne());

            rig.staging.execute("update relay.recordings set used_at = now() - interval '25 hours'");
            rig.start("run");

            eventually(() -> assertNothingIsRecorded(rig));
        }
    }

    private static void loseSlot(Rig rig, String name) {
        Logs.disable(rig, name);
        rig.primary.execute("select pg_drop_replication_slot('" + Logs.capture(rig, name) + "')");
    }

    /** An outbox's event for the key in both tables. */
    private static void write(Rig rig, int key, Map<String, Integer> newest) {
        int n = newest.values().stream().max(Integer::compare).orElseThrow() + 1;
        rig.primary.execute("""
                insert into numbered (k, n) values (%1$d, %2$d); delete from numbered where id > %3$d;
                with added as (insert into shuffled (k, n) values (%1$d, %2$d) returning id)
                select set_config('test.id', id::text, true) from added;
                delete from shuffled where id = current_setting('test.id')::uuid
                """.formatted(key, n, OLD_ROWS));
        newest.put(String.valueOf(key), n);
    }

    private static List<RelayProcess> start(Rig rig, List<String> tables, String maxBacklog) {
        return tables.stream()
                .map(table -> rig.start("backfill", table, "--max-backlog", maxBacklog))
                .toList();
    }

    /** Returns its address of staging. */
    private static String lesserRole(Rig rig) {
        String role = "run_" + rig.staging.name();
        rig.staging.execute("""
                create role %1$s login password 'p'; grant usage on schema relay, public to %1$s;
                grant select, insert, update, delete on all tables in schema relay, public to %1$s
                """.formatted(role));
        return PostgresUrl.parse(rig.staging.url())
                .with("user", role)
                .with("password", "p")
                .conninfo();
    }

    private static int n(Published event) {
        return event.json().path("n").asInt();
    }

    private static Map<String, Integer> lastOf(Rig rig, String topic) {
        Map<String, Integer> last = new HashMap<>();
        Logs.events(rig, topic).forEach(event -> last.put(event.key(), n(event)));
        return last;
    }

    private static void assertNothingIsRecorded(Rig rig) {
        assertThat(rig.staging.column("""
                select tgname::text from pg_trigger where tgname = 'relay_record' and tgenabled <> 'D'
                union all select event::text from relay.recorded_events union all select event::text from relay.newest_events
                """)).isEmpty();
    }
}
