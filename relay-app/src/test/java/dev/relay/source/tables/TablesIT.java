package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TablesIT {
    static final String BIG = "(select string_agg(md5(random()::text), '') from generate_series(1, 3200))";

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void changesFollowTheFirstCopyInDebeziumsEnvelope(int version) throws IOException {
        try (Rig rig = Replayed.rig(version)) {
            rig.primary.execute("""
                    create table item (id int primary key, name text, big text, at timestamptz default '2024-05-01 12:00+02');
                    create table secret (id int primary key);
                    insert into item values (1, E'a\\tb\\\\N\\n"c"', %s); insert into secret values (1);
                    """.formatted(BIG));
            assertThat(rig.configure(Replayed.PIPELINE).relay("setup").orThrow().stdout())
                    .contains("1 table is mirrored: 1 row is queued");
            String xid = rig.primary.value(
                    "insert into item (id, name) values (2, 'two') returning pg_current_xact_id()::text");
            rig.primary.execute("""
                    update item set name = 'one' where id = 1; update item set id = 3 where id = 2; update item set id = 4 where id = 1;
                    delete from item where id = 3; truncate item; insert into secret values (2);
                    """);
            rig.drain().orThrow();

            List<Published> records = rig.published();
            assertThat(records.stream()
                            .map(record -> record.key() + " "
                                    + (record.value() == null
                                            ? "-"
                                            : record.json().get("op").asText())))
                    .containsExactly(
                            "{\"id\":1} r",
                            "{\"id\":2} c",
                            "{\"id\":1} u",
                            "{\"id\":2} d",
                            "{\"id\":2} -",
                            "{\"id\":3} c",
                            "{\"id\":4} c",
                            "{\"id\":1} d",
                            "{\"id\":1} -",
                            "{\"id\":3} d",
                            "{\"id\":3} -",
                            "null t");
            assertThat(records.get(0).json().at("/after/name").asText()).isEqualTo("a\tb\\N\n\"c\"");
            assertThat(records.get(0).json().at("/after/big").asText()).hasSize(102_400);
            JsonNode insert = records.get(1).json();
            assertThat(insert.get("after"))
                    .isEqualTo(Json.parse(
                            "{\"id\":2,\"name\":\"two\",\"big\":null,\"at\":\"2024-05-01T10:00:00+00:00\"}"));
            assertThat(insert.get("before").isNull()).isTrue();
            assertThat(insert.at("/source/txId").asText()).isEqualTo(xid);
            assertThat(insert.at("/source/db").asText()).isEqualTo(rig.primary.name());
            assertThat(insert.at("/source/ts_ms").asLong())
                    .isBetween(
                            System.currentTimeMillis() - 300_000,
                            insert.get("ts_ms").asLong());
            assertThat(records.get(2).json().get("unchanged")).isEqualTo(Json.parse("[\"big\"]"));
            assertThat(records.get(2).json().get("after").has("big")).isFalse();
            assertThat(records.get(3).json().get("before")).isEqualTo(Json.parse("{\"id\":2}"));
            rig.relay("status").orThrow();

            rig.primary.execute("insert into item (id) values (9)");
            assertThat(rig.relay("teardown", "m").stderr()).contains("on their way");
            rig.drain().orThrow();
            rig.relay("teardown", "m").orThrow();
            assertThat(rig.primary.number(
                            "select count(*) from pg_replication_slots where database = current_database()"))
                    .isZero();
            assertThat(rig.primary.number("select count(*) from pg_publication"))
                    .isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void everyKindOfTableIsMirroredOrLeftOutWithoutHarm(int version) throws IOException {
        try (Rig rig = Replayed.rig(version)) {
            rig.primary.execute("""
                    create schema a; create type mood as enum ('ok', 'sad');
                    create table a.t (x mood, y uuid, tags text[], primary key (y, x));
                    create table t (id int primary key, n int, twice int generated always as (2 * n) stored);
                    create table heap (n int, note text, twice int generated always as (2 * n) stored); alter table heap replica identity full;
                    create table whole (id int primary key, n int); alter table whole replica identity full;
                    create table indexed (code text not null, n int); create unique index code on indexed (code);
                    alter table indexed replica identity using index code;
                    create table parted (id int primary key, n int) partition by range (id);
                    create table low partition of parted for values from (0) to (100);
                    create table high partition of parted for values from (100) to (200);
                    create table keyless (n int); create table deferred (id int primary key deferrable);
                    insert into a.t values ('ok', gen_random_uuid(), '{{a,NULL},{"b,c","{d}"}}');
                    insert into t values (1, 1); insert into heap values (1, 'x'), (1, 'x'), (1, 'x'), (2, null);
                    insert into whole values (1, 1); insert into indexed values ('a', 1); insert into parted values (1, 1), (101, 1);
                    insert into keyless values (1); insert into deferred values (1);
                    """);
            assertThat(rig.configure(Replayed.PIPELINE).relay("setup").orThrow().stderr())
                    .contains(
                            "public.keyless is left out",
                            "public.deferred is left out",
                            "REPLICA IDENTITY FULL",
                            "keeps WAL without limit while relay run is stopped");
            rig.start("run", "--workers", "2");
            rig.primary.execute("""
                    update keyless set n = 2; update deferred set id = 2;
                    update a.t set x = 'sad'; update t set n = 5; update whole set n = 2; update whole set id = 2; update indexed set code = 'b';
                    delete from heap where ctid = (select min(ctid) from heap where n = 1); update heap set note = 'y' where n = 2; insert into heap values (2, 'y');
                    update parted set id = 102 where id = 1;
                    create table later (id int primary key); insert into later select generate_series(1, 12000);
                    alter table keyless add primary key (n);
                    create table top (like parted including all); insert into top values (201, 1);
                    alter table parted attach partition top for values from (200) to (300);
                    alter table whole add note text; update whole set note = 'new';
                    """);
            String[] tables = {
                "a.t",
                "public.t",
                "public.heap",
                "public.whole",
                "public.indexed",
                "public.parted",
                "public.later",
                "public.keyless"
            };
            eventually(() -> Replayed.assertMirrored(rig, tables));
            assertThat(rig.status().get("notes").toString()).contains("public.deferred is left out");
            assertThat(rig.problems()).isEqualTo("[]");

            rig.primary.execute("""
                    alter table heap add flag boolean default true; delete from heap where n = 2;
                    drop table later; alter table t drop constraint t_pkey; truncate parted; insert into parted values (5, 5);
                    """);
            eventually(() -> assertThat(rig.problems()).contains("public.later was dropped", "public.t is left out"));
            rig.primary.execute("update t set n = 7");
            eventually(() -> Replayed.assertMirrored(rig, "public.heap", "public.parted"));
            assertThat(new Replayed(rig.published()).rows("public.later")).hasSize(12_000);

            rig.primary.execute(
                    "create table later (id int primary key); insert into later values (-1); alter table t add primary key (id)");
            eventually(() -> Replayed.assertMirrored(rig, tables));
            eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
        }
    }

    @Test
    void changesAreEnrichedAndBackfilled() throws IOException {
        try (Rig rig = Replayed.rig(18)) {
            rig.primary.execute("""
                    create table shop (id int primary key, name text); create table ad (id int primary key, shop_id int);
                    insert into shop values (1, 'Corner'); insert into ad values (1, 1), (2, null);
                    """);
            String enriched =
                    Replayed.PIPELINE + "  enrich: {shop: {query: select * from shop, match: {shop_id: id}}}\n";
            assertThat(rig.configure(enriched.replace("{shop_id:", "{shop_no:"))
                            .relay("setup")
                            .stderr())
                    .contains("fits no mirrored table");
            rig.setUp(enriched);
            assertThat(rig.relay("peek", "m").orThrow().stdout()).contains("\"shop\":{\"id\":1,\"name\":\"Corner\"}");
            assertThat(rig.relay("backfill", "m", "--where", "shop_id = 1").stderr())
                    .contains("shop_id", "--table");
            assertThat(rig.relay("backfill", "m", "--dry-run").stdout()).contains("would queue 3 rows");
            assertThat(rig.relay("backfill", "m", "--table", "ad", "--where", "1 / (id - 2) < 0")
                            .stderr())
                    .contains("the condition fails");
            rig.staging.execute("delete from relay.queue_m where relay_replay");
            assertThat(rig.relay("backfill", "m", "--table", "ad", "--where", "shop_id = 1")
                            .orThrow()
                            .stdout())
                    .contains("queued 1 row");
            rig.drain().orThrow();

            assertThat(new Replayed(rig.published()).rows("public.ad"))
                    .containsExactlyInAnyOrder(
                            Json.parse("{\"id\":1,\"shop_id\":1,\"shop\":{\"id\":1,\"name\":\"Corner\"}}"),
                            Json.parse("{\"id\":2,\"shop_id\":null,\"shop\":null}"));
            Replayed.assertMirrored(rig, "public.shop");
            assertThat(rig.published().stream().map(record -> record.header("relay_replay")))
                    .containsExactly(null, null, null, "true");
        }
    }

    @Test
    void aWholeRowADeleteOrATruncateClearsDeadLetters() throws IOException {
        try (Rig rig = Replayed.rig(18)) {
            rig.primary.execute("""
                    create table t (id int primary key, n int, body text); create table u (like t including all);
                    insert into t select id, 0, repeat('x', 2000000) from generate_series(1, 4) id; insert into u select * from t where id = 1;
                    """);
            rig.setUp(Replayed.PIPELINE);
            rig.primary.execute("update t set n = 1; update t set body = 'small' where id = 1");
            assertThat(rig.drain().exitCode()).isOne();
            String letters = "select key || ' ' || count(*) from relay.dead_letters group by key order by key";
            assertThat(rig.staging.column(letters))
                    .containsExactly(
                            "public.t {\"id\":2} 1",
                            "public.t {\"id\":3} 1",
                            "public.t {\"id\":4} 1",
                            "public.u {\"id\":1} 1");

            rig.primary.execute(
                    "update t set body = 'small' where id = 2; delete from t where id = 3; truncate u; update t set id = 5 where id = 4");
            assertThat(rig.drain().exitCode()).isOne();
            assertThat(rig.staging.column(letters)).containsExactly("public.t {\"id\":5} 1");
            assertThat(rig.relay("dead", "list", "m").stdout()).contains("over the limit");

            rig.primary.execute("update t set body = 'small' where id = 5");
            rig.drain().orThrow();
            Replayed.assertMirrored(rig, "public.t", "public.u");
        }
    }

    @Test
    void aDbaCanDoTheSetup() throws IOException {
        try (Rig rig = Replayed.rig(18)) {
            rig.primary.execute("create table t (id int primary key); insert into t values (1)");
            rig.configure(Replayed.PIPELINE);
            String primary = rig.relay("setup", "--print", "primary").orThrow().stdout();
            String staging = rig.relay("setup", "--print", "staging").orThrow().stdout();
            rig.primary.psql(primary);
            rig.staging.psql(staging);
            rig.primary.execute("insert into t values (2)");
            rig.drain().orThrow();
            Replayed.assertMirrored(rig, "public.t");
            assertThat(rig.relay("setup").orThrow().stdout()).contains("unchanged");
        }
    }
}
