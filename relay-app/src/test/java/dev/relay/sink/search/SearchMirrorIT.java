package dev.relay.sink.search;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.sandbox.SearchServer;
import dev.relay.testing.Rig;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** One {@code relay run} mirrors tables to both servers. Each test has tables of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SearchMirrorIT {
    private final SearchRig search = new SearchRig();
    private final Rig rig = search.rig;
    private RelayProcess relay;

    @BeforeAll
    void start() {
        rig.primary.execute("""
                create type mood as enum ('very sad', 'fine');
                create table typed (id int primary key, big bigint, price numeric, ratio float8, ok bool, day date, at timestamp,
                                    zoned timestamptz, title text, code varchar(9), uid uuid, mood mood, raw bytea, doc jsonb,
                                    sizes numeric[], grid int[], span interval);
                insert into typed (id, price, ratio, title, doc) values (1, 1, 1, '2020-01-01', '{"a": 1}');
                insert into typed values
                  (2, 9223372036854775807, 1.75, 0.25, true, '2024-02-29', '2024-02-29 10:00:00.123456', '2024-02-29 10:00+02',
                   e'A red lamp\\n"é"', 'x', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'very sad', '\\x00ff', '{"a": {"b": []}, "": 1}',
                   '{1,2.5}', '{{1,2},{3,null}}', '1 day'),
                  (3, null, 'NaN', '-Infinity', false, '0044-03-15 BC', 'infinity', '294276-01-01', repeat('é', 40000), '', null, 'fine',
                   convert_to(repeat('x', 40000), 'UTF8'), '"text"', '{NaN}', '{}', null),
                  (4, 0, 1e400 + 0.5, 0, null, null, null, null, null, null, null, null, null, '[1, {"x": 2}]', null, null, null);
                create table pairs (name text, n numeric, note text, primary key (name, n));
                insert into pairs values ('a","b', 1.50, 'x'), ('', 2, 'y'), ('é/ ?', 3, 'z');
                create table keyless (n int, note text);
                alter table keyless replica identity full;
                insert into keyless values (1, 'a'), (1, 'a'), (2, 'b');
                create table odd (id int primary key, _id text, _source int, a text, "a.b" int, "c.d" int, " " int);
                insert into odd values (1, 'x', 2, 'y', 3, 4, 5);
                create table large (id int primary key, n int, body text);
                alter table large alter body set storage external;
                insert into large select n, 0, repeat(n::text, 9000) from generate_series(1, 3) n;
                create table own (id text primary key, amount text, price numeric, doc json);
                create table altered (id int primary key, price int, code text);
                insert into altered values (1, 1, '7'), (2, 2, '30');
                create table checked (id int primary key, note text);
                insert into checked select n, 'row ' || n from generate_series(1, 2500) n
                """);
        search.callEach("PUT", "own", "", """
                {"mappings": {"properties": {"amount": {"type": "integer"}}}}""");
        rig.setUp(search.mirror("\"public.*\""));
        relay = rig.start("run", "--workers", "2");
    }

    @AfterAll
    void stop() throws IOException {
        search.close();
    }

    @Test
    void everyValueIsKeptAndIsSearchedByItsColumnsType() {
        search.awaitRows("typed", "id", "table typed");

        search.assertFinds("typed", "price:[1.5 TO 2]", "2");
        search.assertFinds("typed", "ratio:[0.2 TO 0.3]", "2");
        search.assertFinds("typed", "sizes:[2.4 TO 2.6]", "2");
        search.assertFinds("typed", "big:9223372036854775807", "2");
        search.assertFinds(
                "typed", "zoned:\"2024-02-29T08:00:00Z\" AND day:[2024-01-01 TO 2024-03-01] AND ok:true", "2");
        search.assertFinds("typed", "title:LAMP", "2");
        search.assertFinds("typed", "mood:\"very sad\"", "2");
        search.assertFinds("typed", "mood:sad");
    }

    @Test
    void aKeyOfSeveralColumnsIsAJsonArray() {
        String id = "'[' || to_json(name) || ',' || n || ']'";
        search.awaitRows("pairs", id, "table pairs");

        rig.primary.execute("delete from pairs where n = 2; update pairs set name = 'moved' where n = 3");
        search.awaitRows("pairs", id, "table pairs");
    }

    @Test
    void equalRowsOfAKeylessTableEachHaveADocument() {
        rig.primary.execute("update keyless set note = 'c' where n = 2; insert into keyless values (1, 'a')");

        search.servers.forEach(server -> eventually(
                () -> assertThat(server.documents(search.index("keyless")).values())
                        .map(row -> row.path("n") + row.path("note").asText())
                        .containsExactlyInAnyOrder("1a", "1a", "1a", "2c")));
    }

    @Test
    void aColumnWhoseNameNoFieldCanHaveGetsAPrefix() {
        search.awaitRows("odd", "id", """
                select id, _id as _relay_column_id, _source as _relay_column_source, a, "a.b" as "_relay_columna%2Eb", "c.d",
                       " " as "_relay_column " from odd""");
    }

    @Test
    void aLargeValueOutlastsAnUpdateAndAChangeOfKey() {
        search.awaitRows("large", "id", "table large");

        rig.primary.execute(
                "update large set n = 1; update large set id = 9 where id = 2; update large set id = 10 where id = 9");
        search.awaitRows("large", "id", "table large");
    }

    @Test
    void aRowThatTheServerRefusesIsADeadLetterWithItsReason() {
        rig.primary.execute("""
                insert into own values ('a', '12', 1, e'{"on":\\n"two lines"}'), ('b', 'a-private-value', 2, null), ('c', '7', 1.75, null),
                                       (repeat('k', 513), '1', 1, null), ('', '1', 1, null), ('d', '1', 1, '[{"x": 1, "x": 2}]')""");

        search.awaitRows("own", "id", "select * from own where id in ('a', 'c', 'd')");
        search.assertFinds("own", "amount:[5 TO 9] AND price:[1.5 TO 2]", "c");
        for (SearchServer server : search.servers) {
            eventually(() -> assertThat(search.errors())
                    .filteredOn(error -> error.startsWith(server.toString()))
                    .satisfiesExactlyInAnyOrder(
                            error -> assertThat(error)
                                    .contains("parsing_exception", "failed to parse field [amount] of type [integer]"),
                            error -> assertThat(error).contains("513 bytes"),
                            error -> assertThat(error).contains("_id would be empty")));
        }
        assertThat(relay.log()).doesNotContain("a-private-value");

        rig.primary.execute("update own set amount = '3' where id = 'b'; delete from own where length(id) <> 1");
        search.awaitRows("own", "id", "table own");
        eventually(() -> assertThat(search.errors()).isEmpty());
    }

    @Test
    void aColumnsNewTypeRebuildsTheIndexWithItsAliasesAndSettings() {
        search.awaitRows("altered", "id", "table altered");
        search.callEach("PUT", "altered", "/_alias/" + search.index("users-name"), "");
        search.callEach("PUT", "altered", "/_settings", "{\"refresh_interval\": \"7s\"}");

        rig.primary.execute("""
                alter table altered alter price type numeric, alter code type int using code::int, add weight real;
                insert into altered values (3, 1.75, 100, 1), (4, 5, 8, 0.5)""");
        search.awaitRows("altered", "id", "table altered");
        search.assertFinds("users-name", "price:[1.5 TO 2]", "2", "3");
        search.assertFinds("altered", "code:[8 TO 99]", "2", "4");
        search.assertFinds("altered", "weight:[0.4 TO 0.6]", "4");

        rig.primary.execute(
                "alter table altered alter code type text, drop weight; update altered set code = 'a b' where id = 1");
        search.awaitRows("altered", "id", "table altered");
        search.assertFinds("users-name", "code:b", "1");
        search.servers.forEach(server ->
                eventually(() -> assertThat(server.call("GET", "/" + search.index("altered*") + "/_settings", "")
                                .findValuesAsText("refresh_interval"))
                        .containsExactly("7s")));
    }

    @Test
    void verifyFindsAndRepairsWhatWasChangedByHand() {
        search.awaitRows("checked", "id", "table checked");
        eventually(() -> rig.relay("verify", "p").orThrow());
        search.callEach("DELETE", "checked", "/_doc/2401", "");
        search.callEach("PUT", "checked", "/_doc/1777", "{\"id\": 1777, \"note\": \"changed\"}");
        search.callEach("PUT", "checked", "/_doc/3000", "{\"id\": 3000}");
        search.callEach("PUT", "checked", "/_doc/no-number", "{}");

        Result verify = rig.relay("verify", "p");
        assertThat(verify.exitCode()).isOne();
        assertThat(verify.stdout()).contains("2401", "1777", "3000", "no-number", "opensearch", "elasticsearch");

        rig.relay("verify", "p", "--repair");
        search.awaitRows("checked", "id", "table checked");
        rig.relay("verify", "p").orThrow();
    }
}
