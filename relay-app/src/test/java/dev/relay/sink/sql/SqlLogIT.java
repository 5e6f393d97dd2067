package dev.relay.sink.sql;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Rig;
import dev.relay.testing.Warehouse;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** One log into both servers, with each kind of {@code keep}. Every test has keys of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SqlLogIT {
    private final Rig rig = new Rig();
    private final Warehouse postgres = new Warehouse(Warehouse.Kind.POSTGRESQL);
    private final Warehouse mariaDb = new Warehouse(Warehouse.Kind.MARIADB);
    private final List<Warehouse> warehouses = List.of(postgres, mariaDb);
    private RelayProcess relay;

    @BeforeAll
    void start() {
        rig.primary.execute("""
                create table log (id bigserial primary key, k text, note text, at timestamptz, code text, gone int,
                                  loud text generated always as (upper(note)) stored);
                create table ads (k text primary key); insert into ads values ('a'), ('b'), ('c'), ('d'), ('e')""");
        rig.setUp(pipeline("latest"));
        relay = rig.start("run");
    }

    private String pipeline(String keep) {
        return """
                p:
                  source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                  enrich:
                    ad: {query: select k from ads union all select 'none', match: {k: k}, missing: delete}
                  sinks:
                    - {type: sql, name: events, url: "%1$s"}
                    - {type: sql, name: latest, url: "%1$s", table: newest, keep: %3$s}
                    - {type: sql, name: my_events, url: "%2$s"}
                    - {type: sql, name: my_latest, url: "%2$s", table: newest, keep: latest}
                """.formatted(postgres.url(), mariaDb.url(), keep);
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
    void aRowHasTheEventsColumnsAndEnrichments() {
        rig.primary.execute(
                "insert into log (k, note, at) values ('a', 'one', '2024-01-01 12:00+02'), ('a', 'two', null)");
        awaitRows("select concat(loud, ' ', k) from public.log where k = 'a' order by id", "ONE a", "TWO a");
        awaitRows("select note from public.log where k = 'a' and ad is not null and at is not null", "one");
        awaitRows("select note from public.newest where k = 'a'", "two");
        assertThat(postgres.query("select ad ->> 'k' || extract(epoch from at)::int from log where note = 'one'"))
                .containsExactly("a1704103200");
        assertThat(mariaDb.query("select concat(json_value(ad, '$.k'), at) from public.log where note = 'one'"))
                .containsExactly("a2024-01-01 10:00:00.000000");
    }

    @Test
    @Order(2)
    void aReplayReplacesItsOwnRowButNoNewerOne() {
        rig.primary.execute("insert into log (id, k, note) values (109, 'b', 'old'), (1010, 'b', 'new')");
        awaitRows("select note from public.newest where k = 'b'", "new");
        rig.staging.execute("insert into log (id, k, note) values (109, 'b', 'replayed'), (108, 'c', 'first')");
        rig.awaitBacklog(0);
        awaitRows("select note from public.log where k = 'b' order by id", "replayed", "new");
        awaitRows("select note from public.newest where k in ('b', 'c') order by k", "new", "first");

        rig.staging.execute("insert into log (id, k, note) values (1010, 'b', 'again')");
        awaitRows("select note from public.newest where k = 'b'", "again");
    }

    @Test
    @Order(3)
    void aMissingEnrichmentDeletesTheKeysRows() {
        rig.primary.execute("insert into log (k, note) values ('d', 'one'), ('d', 'two'), ('e', 'stays')");
        awaitRows("select note from public.log where k in ('d', 'e') order by id", "one", "two", "stays");
        awaitRows("select note from public.newest where k in ('d', 'e') order by id", "two", "stays");
        rig.primary.execute("delete from ads where k = 'd'; insert into log (k, note) values ('d', 'three')");
        awaitRows("select note from public.log where k in ('d', 'e')", "stays");
        awaitRows("select note from public.newest where k in ('d', 'e')", "stays");
    }

    @Test
    @Order(4)
    void theTableFollowsTheLogAndLosesNoValue() {
        rig.primary.execute("insert into log (k, note, code, gone) values ('none', 'before', 'abc', 7)");
        awaitRows("select note from public.log where k = 'none'", "before");
        awaitRows("select note from public.newest where k = 'none'", "before");
        rig.primary.execute("""
                delete from log; alter table log drop loud, drop gone, add added date, alter code type int using null;
                alter table log rename note to remark""");
        rig.relay("setup").orThrow();
        rig.primary.execute("insert into log (k, remark, code, added) values ('none', 'after', 5, '2024-01-01')");
        awaitRows(
                "select concat_ws(' ', remark, code, gone, case when added = '2024-01-01' then 'dated' end) from public.log where k = 'none' order by id",
                "before abc 7",
                "after 5 dated");
    }

    @Test
    @Order(5)
    void setupRefusesATableThatHasAnotherKey() {
        assertThat(rig.configure(pipeline("events")).relay("setup").toString())
                .contains("public.newest with the key (k), and this sink needs (id)");
    }

    private void awaitRows(String select, String... rows) {
        for (Warehouse warehouse : warehouses) {
            eventually(() -> {
                try {
                    assertThat(warehouse.query(select)).containsExactly(rows);
                } catch (RuntimeException | AssertionError different) {
                    throw new AssertionError(warehouse.url() + ": " + different + "\n" + relay.log(), different);
                }
            });
        }
    }
}
