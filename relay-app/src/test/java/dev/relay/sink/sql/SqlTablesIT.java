package dev.relay.sink.sql;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import dev.relay.testing.Warehouse;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** One mirror into PostgreSQL and MariaDB, with three workers for each. Every test has tables of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SqlTablesIT {
    private static final String TABLES = """
            create extension citext; create extension hstore;
            create type mood as enum ('sad', 'it''s ok');
            create type pair as (a int, b text);
            create domain price as numeric(8, 2);
            create table typed (id int primary key, small smallint, big bigint, exact numeric, price price,
                hundreds numeric(5, -2), single real, twice float8, flag boolean, name varchar(20), padded char(4), body text,
                day date, moment timestamp(3), instant timestamptz, clock time, zoned timetz, span interval, uid uuid,
                bytes bytea, doc jsonb, raw json, tags text[], grid int[], mood mood, moods mood[], pair pair, mail citext,
                attrs hstore, address inet, bits bit(3), boxes box[], during tstzrange, words tsvector, class regclass,
                "Odd ""?"" %s" text, doubled bigint generated always as (id * 2) virtual);
            insert into typed values
                (1, -32768, 9223372036854775807, 1.50, 12.5, 12300, 0.1, 1.2345678901234567e-300, true, 'é😀', 'a', E'tab\\t\\\\N\\r\\n''',
                 '2024-02-29', '2024-02-29 12:00:00.12', '2024-02-29 23:30:00.000001+02', '24:00', '12:00+02', '1 mon 2 days 00:00:03',
                 gen_random_uuid(), '\\x00ff5c', '{"a": [1.0, 12345678901234567890.5, null]}', E'{"a":\\n1, "a": 2}', '{"a,b",NULL,"NULL",""}',
                 '{{1,2},{3,NULL}}', 'it''s ok', '{sad}', '(1,"x y")', 'Me@Example.com', 'a=>1', '10.0.0.1', B'101',
                 '{(1,1),(0,0);(2,2),(1,1)}', '[2024-01-01,infinity)', 'a fat:1 cat', 'pg_class', 'odd'),
                (2, 0, 0, 0, 0, 0, '-0', 1e308, false, '', '', '', '0001-01-01', '9999-12-31 23:59:59.999', '1970-01-01 00:00+00',
                 '00:00:00.5', null, null, null, '', 'null', 'null', '{}', '[0:1]={1,2}', null, '{}', '(,)', '', '', null, null, null,
                 'empty', '', null, '');
            insert into typed (id) values (3);
            create table empty (id int primary key, note text);
            create table late (id int primary key, amount numeric, price numeric(6, 2), ratio float8, day date, instant timestamptz, doc jsonb);
            insert into late values (1, 1.5, 2.5, 0.1, '2024-01-01', '2024-01-01 10:00:00.5+00', '{"a": 1}');
            create table by_text (a text, b int, note text, primary key (a, b));
            create table by_number (k numeric primary key, note text);
            create table by_others (at timestamptz, flag boolean, raw bytea, tags int[], ratio float8, price numeric(6, 2), mail citext,
                note text, primary key (at, flag, raw, tags, ratio, price, mail));
            create table keyless (a int, b text); alter table keyless replica identity full;
            create table toasted (id int primary key, n int, body text); alter table toasted alter body set storage external;
            create table changing (id int primary key, gone text, name varchar(5), code text, n int);
            create table rekeyed (id int primary key, region text not null, note text);
            create table checked (id int primary key, note text);
            create table orders (id int primary key, customer int);
            create table customers (id int primary key, name text);
            insert into customers values (7, 'Corner Shop');
            """;

    private final Rig rig = new Rig();
    private final Warehouse postgres = new Warehouse(Warehouse.Kind.POSTGRESQL);
    private final Warehouse mariaDb = new Warehouse(Warehouse.Kind.MARIADB);
    private final List<Warehouse> warehouses = List.of(postgres, mariaDb);
    private RelayProcess relay;

    @BeforeAll
    void start() {
        rig.primary.execute(TABLES);
        postgres.run("create extension citext");
        rig.setUp("""
                m:
                  source: {type: tables, url: "$PRIMARY"}
                  enrich:
                    buyer: {table: orders, query: "select id, name from customers", match: {customer: id}}
                  sinks:
                    - {type: sql, name: postgres, url: "%s"}
                    - {type: sql, name: maria, url: "%s"}
                """.formatted(postgres.url(), mariaDb.url()));
    }

    /** No worker runs during the first test, which looks at the queue. */
    @BeforeEach
    void run(TestInfo test) {
        if (relay == null && !test.getDisplayName().startsWith("peek")) {
            relay = rig.start("run", "--workers", "3");
        }
    }

    @AfterAll
    void stop() throws IOException {
        try (postgres;
                mariaDb) {
            rig.close();
        }
    }

    @Test
    @Order(1)
    void peekShowsEachRowWithItsTable() {
        assertThat(rig.relay("peek", "m").orThrow().stdout())
                .contains(
                        "{\"sink\":\"maria\",\"table\":\"public.customers\",\"replace\":{\"id\":7,\"name\":\"Corner Shop\"}}");
    }

    @Test
    @Order(2)
    void everyTypeArrivesWholeByCopyAndByChange() {
        awaitEqual("typed", "empty");
        rig.primary.execute("update typed set id = id + 10; update typed set small = 5");
        awaitEqual("typed");
        assertVerifies("typed");
    }

    @Test
    void eachColumnHasItsOwnTypeOrTheNearest() {
        assertThat(postgres.query("""
                        select format_type(atttypid, atttypmod) from pg_attribute
                        where attrelid = 'typed'::regclass and attnum > 0 order by attnum""")).containsExactly("""
                        integer|smallint|bigint|numeric|numeric(8,2)|numeric(5,-2)|real|double precision|boolean|character varying(20)|\
                        character(4)|text|date|timestamp(3) without time zone|timestamp with time zone|time without time zone|\
                        time with time zone|interval|uuid|bytea|jsonb|json|text[]|integer[]|text|text[]|text|citext|text|inet|bit(3)|\
                        box[]|tstzrange|tsvector|text|text|bigint""".split("\\|"));
        assertThat(mariaDbTypes("typed")).startsWith("""
                        int(11)|smallint(6)|bigint(20)|decimal(65,30)|decimal(8,2)|decimal(7,0)|double|double|tinyint(1)|varchar(20)|\
                        varchar(4)|longtext|date|datetime(6)|datetime(6)|time(6)|longtext|longtext|char(36)|longblob""".split("\\|"));
        for (Warehouse warehouse : warehouses) {
            assertThat(warehouse.query("""
                            select column_name from information_schema.key_column_usage
                            where table_name = 'typed' and table_schema = 'public'""")).containsExactly("id");
        }
    }

    @Test
    void aMariaDbColumnBecomesTextForAValueThatItsTypeLacks() {
        awaitEqual("late");
        assertThat(mariaDbTypes("late")).contains("date", "double");
        rig.primary.execute("""
                insert into late values (2, 'NaN', 'NaN', '-Infinity', 'infinity', '0044-03-15 12:00+00 BC', (repeat('[', 40) || repeat(']', 40))::jsonb),
                                        (3, 1e-200, 1, 'NaN', '12024-01-01', '-infinity', '1'), (4, 2, 3, 1e100, '2024-01-02', now(), '2')""");
        awaitEqual("late");
        assertVerifies("late");
        assertThat(rig.status().path("notes").toString()).contains("the column day of public.late is VARCHAR(80)");
    }

    @Test
    void keysThatDifferInPostgresDifferInTheSink() {
        rig.primary.execute("""
                insert into by_text values ('a', 1, 'lower'), ('A', 1, 'upper'), ('a ', 1, 'space'), ('á', 1, 'accent'), ('', 1, 'empty');
                insert into by_number values (9007199254740993, 'odd'), (9007199254740992, 'even');
                insert into by_others values ('2024-01-01 10:00:00.5+00', true, '\\x00', '[0:1]={1,2}', 0.1, 1.5, 'Me', 'one'),
                                             ('2024-01-01 10:00+00', false, '', '{}', 1e100, 0, 'me', 'two')""");
        awaitEqual("by_text", "by_number");
        assertVerifies("by_text", "by_number", "by_others");
        rig.primary.execute("""
                insert into by_text values (repeat('k', 2000) || 'a', 1, 'long'), (repeat('k', 2000) || 'b', 1, 'longer');
                update by_text set note = 'changed' where a in ('a', repeat('k', 2000) || 'b'); delete from by_text where a = 'A';
                delete from by_number where note = 'odd'; insert into by_number values (1.0, 'one'), (2.50, 'half');
                delete from by_others where note = 'one';
                insert into by_others values ('infinity', true, '\\x01', '{1}', 'NaN', 'NaN', 'x', 'three')""");
        awaitEqual("by_text", "by_number", "by_others");
        rig.primary.execute("update by_number set k = 1.00 where k = 1; delete from by_text where note = 'long'");
        awaitEqual("by_text", "by_number");
        assertVerifies("by_text", "by_number", "by_others");
    }

    @Test
    void aTableWithoutAKeyKeepsItsEqualRows() {
        rig.primary.execute("""
                insert into keyless values (1, 'a'), (1, 'a'), (1, 'a'), (2, null);
                delete from keyless where ctid = (select min(ctid) from keyless); update keyless set b = 'b' where a = 2""");
        awaitEqual("keyless");
        rig.primary.execute("alter table keyless add c int default 3");
        awaitEqual("keyless");
        assertVerifies("keyless");
    }

    @Test
    void largeValuesOutlastUpdatesAndKeyChangesThatDoNotResendThem() {
        rig.primary.execute("insert into toasted select i, 0, repeat(md5(i::text), 1000) from generate_series(1, 3) i");
        rig.primary.execute("""
                update toasted set n = 1; update toasted set id = 12 where id = 2;
                update toasted set id = 13 where id = 3; update toasted set id = 23 where id = 13""");
        awaitEqual("toasted");
    }

    @Test
    void aTableFollowsSchemaChangesBetweenItsRows() {
        rig.primary.execute("""
                insert into changing select i, 'gone', 'name', 'c' || i, i from generate_series(1, 300) i""");
        awaitEqual("changing");
        rig.primary.execute("""
                alter table changing add added date, alter name type varchar(30), alter id type bigint;
                update changing set added = '2024-01-01', name = 'a much longer name' where id % 2 = 0;
                insert into changing values (5000000000, 'gone', 'big', 'c5', 5);
                alter table changing drop gone;
                update changing set n = n + 1 where id % 3 = 0;
                alter table changing alter code type int using substr(code, 2)::int;
                alter table changing rename name to title;
                update changing set n = n + 1 where id % 5 = 0;
                alter table changing add filled boolean default true""");
        awaitEqual("changing");
        assertThat(postgres.query("select pg_typeof(code)::text from changing limit 1"))
                .containsExactly("integer");
        assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isZero();
    }

    @Test
    void aTableWithNoRowsIsMadeAndAlteredToo() {
        rig.primary.execute("create table newcomer (id int primary key, gone text, name varchar(5))");
        awaitEqual("newcomer");
        rig.primary.execute("alter table newcomer add added date");
        awaitEqual("newcomer");
        rig.primary.execute("alter table newcomer drop gone");
        awaitEqual("newcomer");
    }

    @Test
    void aTableFollowsItsKeyToOtherColumns() {
        rig.primary.execute("insert into rekeyed select i, 'eu', 'n' from generate_series(1, 100) i");
        awaitEqual("rekeyed");
        rig.primary.execute("""
                alter table rekeyed drop constraint rekeyed_pkey, add primary key (region, note, id);
                insert into rekeyed values (1, 'us', 'n')""");
        awaitEqual("rekeyed");
        rig.primary.execute("""
                truncate rekeyed; alter table rekeyed drop constraint rekeyed_pkey, add primary key (region);
                alter table rekeyed alter id drop not null; insert into rekeyed values (null, 'us', 'n')""");
        awaitEqual("rekeyed");
    }

    @Test
    void aRowThatAUniqueIndexRefusesIsWrittenOnceItsValueIsFree() {
        rig.primary.execute("create table seats (id int primary key, seat int); insert into seats values (1, 7)");
        awaitEqual("seats");
        warehouses.forEach(warehouse -> warehouse.run("create unique index mine on public.seats (seat)"));
        rig.primary.execute("insert into seats values (2, 7)");
        eventually(() -> assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isEqualTo(2));
        rig.primary.execute("update seats set seat = 8 where id = 1");
        awaitEqual("seats");
        eventually(() -> assertThat(rig.staging.number("select count(*) from relay.dead_letters"))
                .isZero());
    }

    @Test
    void anEnrichmentIsAJsonColumn() {
        rig.primary.execute("insert into orders values (1, 7), (2, 8)");
        for (Warehouse warehouse : warehouses) {
            eventually(() -> assertThat(warehouse.query("select count(*) from public.orders"))
                    .containsExactly("2"));
            List<String> buyers = warehouse.query("select buyer from public.orders order by id");
            assertThat(Json.parse(buyers.get(0))).isEqualTo(Json.parse("{\"id\": 7, \"name\": \"Corner Shop\"}"));
            assertThat(buyers.get(1)).isNull();
        }
        assertThat(postgres.query("select buyer ->> 'name' from orders where id = 1"))
                .containsExactly("Corner Shop");
    }

    @Test
    void verifyFindsChangedMissingAndExtraRowsAndRepairMendsThem() {
        rig.primary.execute("insert into checked select i, 'n' from generate_series(1, 6000) i");
        awaitEqual("checked");
        warehouses.forEach(warehouse -> warehouse.run("""
                update public.checked set note = 'N' where id = 1; delete from public.checked where id = 2;
                insert into public.checked values (9999, 'extra')"""));
        assertThat(rig.relay("verify", "m", "--table", "checked", "--repair").stdout())
                .contains("{\"id\":1}", "{\"id\":2}", "{\"id\":9999}", "6 rows differ");
        awaitEqual("checked");
    }

    /** It stops the pipeline, so it comes last. */
    @Test
    @Order(Integer.MAX_VALUE - 1)
    @Tag("long")
    void aColumnThatSomeoneDropsStopsThePipelineUntilItIsRepaired() {
        awaitEqual("customers");
        eventually(() -> assertThat(
                        rig.staging.number("select count(*) from relay.stores where contents::text like '%customers%'"))
                .isEqualTo(2));
        postgres.run("alter table customers drop name");
        mariaDb.run("drop table public.customers");
        eventually(() -> assertThat(rig.problems())
                .contains("lost a column of the table public.customers", "public.customers dropped"));
        rig.relay("verify", "m", "--repair");
        awaitEqual("customers");
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void setupRefusesTheSourceAsASinkEvenUnderAnotherAddressAndSchema() {
        rig.configure("""
                loop:
                  source: {type: tables, url: "$PRIMARY"}
                  sinks: [{type: sql, url: "%s", schema: copy}]
                """.formatted(rig.primary.url().replace("127.0.0.1", "localhost")));
        assertThat(rig.relay("doctor").stdout()).contains("is the database that this pipeline reads");
        assertThat(rig.relay("setup").exitCode()).isEqualTo(1);
        assertThat(rig.primary.column("select nspname from pg_namespace where nspname ~ 'copy|mirror|loop'"))
                .isEmpty();
    }

    private List<String> mariaDbTypes(String table) {
        return mariaDb.query(
                "select column_type from information_schema.columns where table_schema = 'public' and table_name = '"
                        + table + "' order by ordinal_position");
    }

    private void assertVerifies(String... tables) {
        for (String table : tables) {
            assertThat(rig.relay("verify", "m", "--table", table).orThrow().stdout())
                    .contains("no row differs.");
        }
    }

    private void awaitEqual(String... tables) {
        for (Warehouse warehouse : warehouses) {
            for (String table : tables) {
                eventually(() -> {
                    try {
                        new TableCopy(rig.primary, warehouse, table).assertEqual();
                    } catch (SQLException | AssertionError different) {
                        throw new AssertionError(
                                different.getMessage() + "\n" + relay.log()
                                        + rig.staging.column("select error from relay.dead_letters"),
                                different);
                    }
                });
            }
        }
    }
}
