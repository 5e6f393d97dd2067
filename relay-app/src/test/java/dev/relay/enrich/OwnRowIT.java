package dev.relay.enrich;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.ByKey;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Generated columns and unchanged TOAST values, for changes that waited in the queue while their rows and tables changed. */
class OwnRowIT {
    private static Rig rig;
    private static String lockedProblem;

    @BeforeAll
    static void deliverAfterTheChanges() throws Exception {
        rig = new Rig(15);
        rig.primary.execute("""
                create schema ext; create extension citext schema ext; create extension hstore schema ext;
                create type mood as enum ('up', 'down'); create domain feeling as mood; create type pair as (a int, b text);
                create function noise(seed int) returns text
                    return (select string_agg(md5(seed || ' ' || n), '') from generate_series(1, 200) n);
                create table spelled (id int primary key, n int, t text, c char(7000), j json, b bytea, f float8[], h ext.hstore, p pair);
                create table moved (id int primary key, n int, big text);
                create table keyed (a ext.citext, b feeling, c int[], d jsonb, e bytea, f char(4), g pair, n int, big text,
                                    primary key (a, b, c, d, e, f, g));
                create table wide (id int primary key, n int, big text);
                create table tagged (id int primary key, n int, tag text);
                create table parent (id int primary key, n int, twice int generated always as (n * 2) stored);
                create table child (primary key (id)) inherits (parent);
                create table gate (id int primary key, twice int generated always as (id * 2) stored);
                create table undone (id int primary key, n int, big text, other text, twice int generated always as (n * 2) stored);
                create table rekeyed (like undone including all); create table dropped (like undone including all);
                create table swapped (like undone including all);
                """);
        rig.setUp("""
                p:
                  source: {type: tables, url: "$PRIMARY"}
                  enrich:
                    known: {table: tagged, query: "select noise(1) as tag", match: {tag: tag}}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: "$TOPIC.{table}"}]
                """);
        // Capture runs while this lookup waits for a lock, so all that follows comes to rest in the queue.
        rig.primary.execute("insert into gate values (1)");
        rig.primary.execute("""
                insert into spelled select 1, 0, noise(1) || E'"\\\\\\n\\u00e9', noise(2), ('{"b": 1,  "b": "' || noise(3) || '"}')::json,
                    noise(4)::bytea, (select array_agg(random() * 1e30) from generate_series(1, 900)), ext.hstore('k', noise(5)), row(1, noise(6))::pair;
                update spelled set n = 1;
                insert into moved select n, 0, noise(n) from generate_series(1, 5) n;
                update moved set id = 11 where id = 1; update moved set id = 21 where id = 11;
                update moved set id = 12 where id = 2; update moved set id = 2 where id = 12;
                update moved set n = 1 where id in (3, 4); delete from moved where id in (3, 4);
                insert into moved values (3, 2, noise(33)); update moved set n = 3 where id = 3;
                insert into keyed values ('Zed', 'up', '{{1,NULL},{3,4}}', '"text"', '\\x00ff', 'ab', (1, 'x,y'), 0, noise(1));
                update keyed set n = 1;
                insert into wide select n, 0, repeat(noise(n), 60) from generate_series(1, 30) n; update wide set n = 1;
                insert into tagged values (1, 0, noise(1)); update tagged set n = 1;
                insert into parent values (1, 1); insert into child values (1, 50);
                """);
        for (String table : List.of("undone", "rekeyed", "dropped", "swapped")) {
            rig.primary.execute(
                    "insert into %1$s values (1, 1, noise(1), noise(2)); update %1$s set n = 2".formatted(table));
        }
        rig.primary.execute("insert into gate values (2)");
        RelayProcess run;
        try (Connection lock = rig.primary.begin("lock table gate")) {
            run = rig.start("run", "--workers", "1");
            eventually(() -> assertThat(rig.staging.column("select key from relay.queue_p where table_name = 'gate'"))
                    .hasSize(2));
            eventually(() -> assertThat(rig.problems()).contains("locked"));
            lockedProblem = rig.problems();
            rig.primary.execute("""
                    alter table undone drop column twice, drop column other;
                    alter table rekeyed rename column id to code;
                    drop table dropped;
                    alter table swapped rename to former; create table swapped (like former including all);
                    insert into swapped values (1, 70, 'new', 'new');
                    """);
            lock.commit();
        }
        eventually(() -> assertThat(rig.staging.column("select key from relay.queue_p where table_name = 'gate'"))
                .as(run.log())
                .isEmpty());
        assertThat(run.log()).doesNotContain("enrichment ");
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    private static List<Published> records(String table) {
        return rig.published(rig.topic + "." + table);
    }

    private static JsonNode update(String table) {
        return records(table).get(1).json();
    }

    @ParameterizedTest
    @ValueSource(strings = {"moved", "wide", "parent", "child"})
    void eachKeysLastRecordIsItsWholeRow(String table) {
        assertThat(ByKey.rows(records(table)))
                .containsExactlyInAnyOrderElementsOf(rig.primary.json("select to_jsonb(t) from only " + table + " t"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"spelled", "keyed"})
    void aValueThatIsReadIsSpelledAsTheStreamSpelledIt(String table) {
        List<String> rows = records(table).stream()
                .map(record -> record.value().replaceAll("(?s).*\"after\":(.*),\"source\":.*", "$1"))
                .toList();
        assertThat(rows.get(1)).isEqualTo(rows.get(0).replace("\"n\":0", "\"n\":1"));
    }

    @Test
    void onlyARowThatHasGoneHasUnchangedColumns() {
        assertThat(records("moved"))
                .filteredOn(record -> record.value() != null && record.json().has("unchanged"))
                .map(Published::key)
                .containsExactlyInAnyOrder("{\"id\":11}", "{\"id\":12}", "{\"id\":4}");
    }

    @Test
    void anEnrichmentMatchesOnAValueThatWasNotResent() {
        assertThat(update("tagged").at("/after/known/tag").asText()).isEqualTo(rig.primary.value("select noise(1)"));
    }

    @Test
    void aColumnThatHasBeenDroppedIsLeftOut() {
        assertThat(update("undone").get("after"))
                .isEqualTo(rig.primary.json("select to_jsonb(t) from undone t").get(0));
        assertThat(update("undone").has("unchanged")).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"rekeyed", "dropped"})
    void aRowThatCanNoLongerBeFoundIsSentAsItWasStaged(String table) {
        assertThat(update(table).get("after")).isEqualTo(Json.parse("{\"id\":1,\"n\":2}"));
    }

    @Test
    void aRenamedTableIsReadAndNotTheOneThatTookItsName() {
        assertThat(update("swapped").get("after"))
                .isEqualTo(rig.primary.json("select to_jsonb(t) from former t").get(0));
    }

    @Test
    void aLockedTableIsNotCalledAnOutage() {
        assertThat(lockedProblem).contains("is locked").doesNotContain("unavailable");
    }
}
