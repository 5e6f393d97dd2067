package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.PostgresUrl;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class BackfillIT {
    @Test
    void rowsAreQueuedInKeyOrderWhateverTheKeyAndTheHeapOrder() throws Exception {
        try (Rig rig = new Rig(15)) {
            rig.primary.execute("""
                    create type mood as enum ('sad', 'fine');
                    create table pairs (m mood, "a b" text, at timestamptz, k int, primary key (m, "a b", at));
                    insert into pairs select (enum_range(null::mood))[1 + n % 2], 'it''s \\' || n % 7, now() + n * interval '1.001 ms', n
                    from generate_series(1, 21000) n order by md5(n::text);
                    create table ulids (id text primary key, k int);
                    insert into ulids values ('01ARZ3NDEKTSV4RRFFQ69G5FAW', 1), ('01ARZ3NDEKTSV4RRFFQ69G5FAV', 1);
                    create table uuids (id uuid primary key, k int);
                    insert into uuids select md5(n::text)::uuid, n from generate_series(1, 30000) n
                    """);
            rig.setUp(Logs.pipeline("pairs", "")
                    + Logs.pipeline("ulids", "")
                    + Logs.pipeline("uuids", ", where: k % 3 <> 0"));

            assertThat(rig.relay("backfill", "uuids", "--where", "k > 300 -- recent", "--dry-run")
                            .orThrow()
                            .stdout())
                    .contains("would queue 19800 rows");
            assertThat(Logs.refusal(rig.relay("backfill", "uuids", "--where", "nope")))
                    .contains("nope", "Correct --where");
            assertThat(rig.relay("backfill", "uuids", "--sink", "kafak").exitCode())
                    .isEqualTo(2);
            assertThat(rig.relay("backfill", "uuids", "--where", "false")
                            .orThrow()
                            .stdout())
                    .contains("queued 0 rows");
            assertThat(rig.staging.number("select count(*) from uuids")).isZero();
            rig.relay("backfill", "uuids", "--where", "k > 300 -- recent").orThrow();
            rig.relay("backfill", "pairs").orThrow();
            rig.relay("backfill", "ulids").orThrow();

            assertQueued(rig, "ulids", "id", "ulids order by id");

            assertThat(rig.staging.column("select k from uuids order by relay_seq"))
                    .isEqualTo(rig.primary.column("select k from uuids where k > 300 and k % 3 <> 0 order by id"));
            assertThat(rig.staging.column("select k from pairs order by relay_seq"))
                    .isEqualTo(rig.primary.column("select k from pairs order by m, \"a b\", at"));
        }
    }

    @Test
    void aKilledBackfillResumesBesideLiveTrafficWithABoundedQueue() throws Exception {
        try (Rig rig = new Rig()) {
            rig.configure(Logs.create(rig, "log"));
            Logs.insert(rig, "log", 1, 55_000);
            rig.relay("setup").orThrow();

            RelayProcess first = rig.start("backfill", "log", "--max-backlog", "15000");
            eventually(() -> assertThat(first.log()).contains("waiting for relay run"));
            assertThat(rig.staging.number("select count(*) from log")).isEqualTo(20_000);
            assertThat(rig.primary.column("""
                    select query from pg_stat_activity
                    where datname = current_database() and application_name = 'relay' and xact_start is not null
                    """))
                    .as("transactions held on the primary")
                    .isEmpty();
            first.kill();

            rig.start("run");
            RelayProcess second = rig.start("backfill", "log", "--max-backlog", "15000");
            List<Long> live = new ArrayList<>();
            eventually(() -> {
                live.add(100_000L + live.size());
                Logs.insert(rig, "log", live.get(live.size() - 1));
                assertThat(second.isAlive()).isFalse();
            });
            assertThat(second.stdout()).contains("queued 55000 rows");
            Logs.awaitDelivered(rig, "log", live.get(live.size() - 1));
            rig.awaitBacklog(0);

            List<Published> events = Logs.events(rig, "log");
            assertThat(events)
                    .map(event -> Long.valueOf(event.id()))
                    .endsWith(live.get(live.size() - 1))
                    .filteredOn(id -> id < live.get(0))
                    .isEqualTo(Logs.range(1, 55_000));
            assertThat(events)
                    .filteredOn(event -> event.header("relay_replay") == null)
                    .map(event -> Long.valueOf(event.id()))
                    .isEqualTo(live);
            assertThat(rig.staging.number("select count(*) from relay.backfills"))
                    .isZero();
        }
    }

    @Test
    void anUnfinishedBackfillCanBeBegunAgainAndItsBarTellsTheTruth() throws Exception {
        try (Rig rig = new Rig()) {
            rig.configure(Logs.create(rig, "log"));
            Logs.insert(rig, "log", 1, 30_000);
            rig.primary.execute("analyze log");
            rig.relay("setup").orThrow();
            rig.staging.execute("alter table log add constraint full_disk check (id <= 10000)");

            assertThat(Logs.refusal(rig.relay("backfill", "log")))
                    .contains("10000/30000")
                    .doesNotContain("100%");

            rig.staging.execute("alter table log drop constraint full_disk; truncate log");
            rig.primary.execute("delete from log where id > 3");
            String bar = rig.relay("backfill", "log", "--restart").orThrow().stderr();

            assertThat(rig.staging.column("select id from log order by relay_seq"))
                    .containsExactly("1", "2", "3");
            assertThat(bar.lines())
                    .isNotEmpty()
                    .allSatisfy(line -> assertThat(line).contains("100%", " 3/3 "));
            assertThat(rig.staging.number("select count(*) from relay.backfills"))
                    .isZero();
        }
    }

    @Test
    void everyRowOfTheLogAndNoOtherIsQueuedOnceWhateverSortsItsKey() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create schema ext; create extension citext schema ext;
                    create table words as
                    select k, case k % 2 when 0 then upper(md5(k::text)) else md5(k::text) end as word from generate_series(1, 21000) k;
                    create table caseless (id ext.citext collate "C" primary key, k int);
                    insert into caseless select word, k from words union all select 'Zed', 0;
                    create table mixed (tenant int, name ext.citext collate "C", tag text collate "und-x-icu", k int,
                                        primary key (tenant, name, tag));
                    insert into mixed select k % 3, left(word, 1), word, k from words;
                    create table parent (id int primary key, k int); create table child (like parent);
                    insert into parent values (1, 1), (3, 3); insert into child values (2, 2), (4, 4);
                    create table parted (id int primary key, k int) partition by hash (id);
                    create table part0 partition of parted for values with (modulus 2, remainder 0);
                    create table part1 partition of parted for values with (modulus 2, remainder 1);
                    insert into parted select k, k from generate_series(1, 10) k;
                    create table wide (id int primary key, k int, note text);
                    insert into wide select k, k, repeat('x', case k when 5 then 17000000 else 1000000 end) from generate_series(1, 20) k
                    """);
            List<String> tables = List.of("caseless", "mixed", "parent", "parted", "wide");
            rig.setUp(String.join(
                    "", tables.stream().map(table -> Logs.pipeline(table, "")).toList()));

            rig.primary.execute("alter table child inherit parent");

            tables.forEach(table -> rig.relay("backfill", table).orThrow());

            assertQueued(rig, "caseless", "k", "caseless order by id");
            assertQueued(rig, "mixed", "k", "mixed order by tenant, name, tag");
            assertQueued(rig, "parent", "k", "only parent order by id");
            assertQueued(rig, "parted", "k", "parted order by id");
            assertQueued(rig, "wide", "k || md5(note)", "wide order by id");
        }
    }

    @Test
    void aBackfillGivesWayToSchemaChangesAndGoesOnWithNothingTwice() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table log (id int primary key, k int, note text, gone text);
                    insert into log select n, n, 'n' || n from generate_series(1, 25000) n;
                    create table gate as select true as shut;
                    create function passes(n int) returns bool language plpgsql as $$ begin
                        while n = 15000 and (select shut from gate) loop perform pg_sleep(0.05); end loop;
                        return true;
                    end $$
                    """);
            rig.setUp(Logs.pipeline("log", ""));
            CompletableFuture<Result> backfill = CompletableFuture.supplyAsync(
                    () -> rig.relay("backfill", "log", "--where", "passes(k)"), task -> new Thread(task).start());
            eventually(() -> assertThat(rig.primary.number("""
                    select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'
                    """)).isOne());

            rig.primary.execute("""
                    set lock_timeout = '2s';
                    alter table log rename note to remark; alter table log drop gone;
                    alter table log alter id type bigint, add tier text default 'free';
                    update gate set shut = false
                    """);

            assertThat(backfill.join().orThrow().stdout()).contains("queued 25000 rows");
            assertQueued(rig, "log", "id", "log order by id");
            assertThat(rig.staging.column("select remark || tier from log where k > 10000 order by relay_seq"))
                    .isEqualTo(rig.primary.column("select remark || tier from log where k > 10000 order by id"));
        }
    }

    @Test
    void aBackfillBeginsAgainOnceItsKeySortsInAnotherWay() throws Exception {
        try (Rig rig = new Rig()) {
            rig.configure(Logs.create(rig, "log"));
            Logs.insert(rig, "log", 1, 12_000);
            rig.relay("setup").orThrow();
            rig.staging.execute("alter table log add constraint full_disk check (relay_seq <= 10000)");
            Logs.refusal(rig.relay("backfill", "log"));
            rig.staging.execute("alter table log drop constraint full_disk; truncate log");

            rig.primary.execute("update log set k = id; alter table log alter id type text");
            rig.relay("backfill", "log").orThrow();

            assertQueued(rig, "log", "id", "log order by id");
        }
    }

    @Test
    void rowSecurityStopsABackfillUntilTheFixThatItNamesIsMade() throws Exception {
        try (Rig rig = new Rig()) {
            String pipeline = Logs.create(rig, "log");
            Logs.insert(rig, "log", 1, 4);
            rig.setUp(pipeline);
            String role = "reader_" + rig.primary.name();
            rig.primary.execute("""
                    create role %1$s login password 'p'; grant select on log to %1$s;
                    alter table log enable row level security; create policy even_only on log using (id %% 2 = 0)
                    """.formatted(role));
            String url = PostgresUrl.parse(rig.primary.url())
                    .with("user", role)
                    .with("password", "p")
                    .conninfo();
            rig.configure(pipeline.replace("$PRIMARY", url));

            String refusal = Logs.refusal(rig.relay("backfill", "log"));
            assertThat(refusal).contains("even_only");
            assertThat(rig.staging.number("select count(*) from log")).isZero();

            rig.primary.execute(refusal.substring(refusal.indexOf("ALTER ROLE")));
            rig.relay("backfill", "log").orThrow();
            assertQueued(rig, "log", "id", "log order by id");
        }
    }

    private static void assertQueued(Rig rig, String queue, String value, String rowsInOrder) {
        assertThat(rig.staging.column("select " + value + " from " + queue + " order by relay_seq"))
                .as(queue)
                .isEqualTo(rig.primary.column("select " + value + " from " + rowsInOrder));
    }
}
