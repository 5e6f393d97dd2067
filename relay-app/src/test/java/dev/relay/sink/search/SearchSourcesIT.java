package dev.relay.sink.search;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A log and a documents source, to both servers. */
@Tag("long")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SearchSourcesIT {
    private static final String ORDERS = """
            select o.*, (select to_jsonb(c) from customers c where c.id = customer_id) as customer,
                   (select coalesce(jsonb_agg(to_jsonb(l) || jsonb_build_object('product', to_jsonb(p)) order by l.id), '[]')
                    from lines l left join products p on p.id = product_id where order_id = o.id) as lines
            from orders o""";

    private final SearchRig search = new SearchRig();
    private final Rig rig = search.rig;
    private String peeked;

    @BeforeAll
    void start() {
        rig.primary.execute("""
                create table customers (id int primary key, name text);
                create table products (id int primary key, price numeric, extra jsonb);
                create table orders (id int primary key, customer_id int);
                create table lines (id int primary key, order_id int, product_id int);
                insert into customers values (1, 'Ada King');
                insert into products values (1, 1, '{"a": 1}'), (2, 1.75, '{"a": {}}');
                insert into orders values (1, null), (2, 1), (3, 1);
                insert into lines values (1, 1, 1), (2, 2, 1), (3, 2, 2);
                create table ads (id int primary key, price numeric);
                insert into ads values (1, 1), (2, 1.75), (3, 3);
                create table visits (id int primary key, site text, n int)
                """);
        rig.withLog("""
                log:
                  source: {type: log, url: "$PRIMARY", table: log, key: [k]}
                  enrich: {ad: {query: select * from ads, match: {k: id}, missing: delete}}
                  sinks: [%s, %s]
                visits:
                  source: {type: log, url: "$PRIMARY", table: visits, key: [id]}
                  sinks: [%s]
                orders:
                  source:
                    type: documents
                    url: "$PRIMARY"
                    table: orders
                    embed:
                      customer: {table: customers, match: {customer_id: id}}
                      lines: {table: lines, match: {id: order_id}, many: true, embed: {product: {table: products, match: {product_id: id}}}}
                  sinks: [%s]
                """.formatted(
                        search.sinks("", "events", ""),
                        search.sinks("-latest", "latest", "keep: latest"),
                        search.sinks("", "visits-{site}", ""),
                        search.sinks("", "orders", "")));
        rig.primary.execute("insert into log values (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'c'), (4, 3, 'd'), (5, 3, 'e')");
        eventually(
                () -> assertThat(rig.staging.number("select count(*) from log")).isEqualTo(5));
        peeked = rig.relay("peek", "log").stdout();
        rig.start("run", "--workers", "2");
    }

    @AfterAll
    void stop() throws IOException {
        search.close();
    }

    @Test
    void peekShowsTheIndexTheIdAndTheDocument() {
        assertThat(peeked.lines().map(Json::parse)).contains(Json.parse("""
                {"sink": "opensearch-latest", "index": "%s", "write": "index", "id": "2",
                 "document": {"id": 3, "k": 2, "note": "c", "ad": {"id": 2, "price": 1.75}}}""".formatted(search.index("latest"))));
    }

    @Test
    void aLogKeepsEachEventOrEachKeysNewestThroughReplaysAndDeletes() {
        String events = "select log.*, to_jsonb(ads) as ad from log join ads on ads.id = k";
        String latest = "select distinct on (k) * from (" + events + ") e order by k, id desc";
        search.awaitRows("events", "id", events);
        search.awaitRows("latest", "k", latest);
        search.assertFinds("latest", "ad.price:[1.5 TO 2]", "2");

        rig.staging.execute("insert into log (id, k, note) values (1, 1, 'a')");
        rig.primary.execute("delete from ads where id = 3; insert into log values (6, 3, 'gone')");
        eventually(
                () -> assertThat(rig.staging.number("select count(*) from log")).isZero());
        search.awaitRows("events", "id", events);
        search.awaitRows("latest", "k", latest);
    }

    @Test
    void aColumnChoosesTheIndexAndALogsDocumentsOutlastARebuild() {
        rig.primary.execute("insert into visits values (1, 'SE', 1), (2, 'no', 2), (3, null, 3), (4, 'a/b,*', 4)");
        search.awaitRows("visits-se", "id", "select * from visits where id = 1");
        search.awaitRows("visits-no", "id", "select * from visits where id = 2");
        eventually(() -> assertThat(search.errors())
                .filteredOn(error -> error.startsWith("opensearch"))
                .satisfiesExactly(
                        error -> assertThat(error).contains("NULL"),
                        error -> assertThat(error).contains("no index can have the name")));

        rig.primary.execute("alter table visits alter n type numeric; insert into visits values (5, 'se', 1.75)");
        search.awaitRows("visits-se", "id", "select * from visits where id in (1, 5)");
        search.assertFinds("visits-se", "n:[1.5 TO 2]", "5");
    }

    @Test
    void documentsAreSearchedByTheirEmbedsAndFollowThem() {
        search.awaitRows("orders", "id", ORDERS);
        search.assertFinds("orders", "lines.product.price:[1.5 TO 2]", "2");
        search.assertFinds("orders", "customer.name:ada", "2", "3");

        rig.primary.execute("""
                alter table customers add score real;
                update customers set score = 0.5; update lines set order_id = 1 where id = 3; delete from orders where id = 3""");
        search.awaitRows("orders", "id", ORDERS);
        search.assertFinds("orders", "lines.product.price:[1.5 TO 2]", "1");
        search.assertFinds("orders", "customer.score:[0.4 TO 0.6]", "2");
        rig.relay("verify", "orders").orThrow();

        search.callEach(
                "PUT", "orders", "/_doc/2", "{\"id\": 2, \"customer_id\": 1, \"customer\": null, \"lines\": []}");
        assertThat(rig.relay("verify", "orders").exitCode()).isOne();
        rig.relay("verify", "orders", "--repair");
        search.awaitRows("orders", "id", ORDERS);
    }
}
