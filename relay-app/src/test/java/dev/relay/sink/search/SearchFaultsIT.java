package dev.relay.sink.search;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.SearchProxy;
import dev.relay.sandbox.SearchProxy.Answer;
import dev.relay.sandbox.SearchProxy.Request;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Servers that are busy, full or wiped, and requests that come late. */
@Tag("long")
class SearchFaultsIT {
    private static final String REJECTED =
            "{\"type\": \"rejected_execution_exception\", \"reason\": \"the queue is full\"}";

    private final SearchRig search = new SearchRig();
    private final Rig rig = search.rig;
    private final List<SearchProxy> proxies =
            search.servers.stream().map(SearchProxy::new).toList();

    @BeforeEach
    void makeTable() {
        rig.primary.execute(
                "create table items (id int primary key, note text); insert into items values (1, 'a'), (2, 'b')");
    }

    @AfterEach
    void stop() throws IOException {
        proxies.forEach(SearchProxy::close);
        search.close();
    }

    private RelayProcess startThroughProxies() {
        rig.setUp("p: {source: {type: tables, url: \"$PRIMARY\"}, sinks: [%s]}"
                .formatted(proxies.stream()
                        .map(proxy -> "{%s, index: %s}".formatted(proxy.sinkSettings(), search.index("items")))
                        .collect(joining(", "))));
        RelayProcess relay = rig.start("run");
        awaitItems();
        return relay;
    }

    private void awaitItems() {
        search.awaitRows("items", "id", "table items");
        rig.awaitBacklog(0);
    }

    @Test
    void aLateBulkNeitherWritesNorMakesAnIndexAndOneUnderWayLosesToTheSuccessor() {
        RelayProcess relay = startThroughProxies();
        Map<SearchProxy, Request> late = new ConcurrentHashMap<>();
        proxies.forEach(proxy -> proxy.onBulk(bulk -> {
            late.put(proxy, bulk);
            new CountDownLatch(1).await();
            throw new AssertionError();
        }));
        rig.primary.execute("update items set note = 'stale' where id = 1; delete from items where id = 2");
        eventually(() -> assertThat(late).hasSize(2));
        relay.kill();

        proxies.forEach(proxy -> proxy.onBulk(proxy::forward));
        rig.primary.execute("delete from items where id = 1; insert into items values (2, 'back')");
        rig.start("run");
        awaitItems();

        late.forEach((proxy, bulk) -> {
            assertThat(Json.parse(proxy.forward(bulk).body()).findValuesAsText("type"))
                    .hasSize(2)
                    .isSubsetOf("index_not_found_exception", "invalid_index_name_exception");
            // A request that the server has begun to serve has already resolved its alias.
            Request resolved = new Request("POST", "/" + search.index("items") + "/_bulk", bulk.body());
            assertThat(Json.parse(proxy.forward(resolved).body()).findValuesAsText("status"))
                    .containsExactly("409", "409");
        });
        awaitItems();
        search.servers.forEach(server -> assertThat(
                        server.call("GET", "/" + search.index("*"), "").fieldNames())
                .toIterable()
                .containsExactly(search.index("items")));
    }

    /** Each proxy refuses a request of over 300 documents, and the last item of the first few others. */
    @Test
    void aBusyServerGetsSmallerBulksAndItsRefusedItemsAgain() {
        RelayProcess relay = startThroughProxies();
        AtomicInteger taken = new AtomicInteger();
        for (SearchProxy proxy : proxies) {
            AtomicInteger refusals = new AtomicInteger(3);
            proxy.onBulk(bulk -> {
                List<String> lines = bulk.body().lines().toList();
                if (lines.size() > 600) {
                    return new Answer(429, "{\"error\": " + REJECTED + "}");
                }
                int kept = lines.size() > 2 && refusals.getAndDecrement() > 0 ? lines.size() - 2 : lines.size();
                taken.addAndGet(kept / 2);
                Answer answer = proxy.forward(
                        new Request("POST", bulk.target(), String.join("\n", lines.subList(0, kept)) + "\n"));
                if (kept == lines.size()) {
                    return answer;
                }
                ObjectNode reply = (ObjectNode) Json.parse(answer.body());
                reply.put("errors", true)
                        .withArray("items")
                        .add(Json.parse("{\"index\": {\"status\": 429, \"error\": " + REJECTED + "}}"));
                return new Answer(200, reply.toString());
            });
        }

        rig.primary.execute("insert into items select n, 'new' from generate_series(3, 2002) n");
        awaitItems();
        assertThat(taken).hasValue(2 * 2000);
        assertThat(search.errors()).isEmpty();
        assertThat(relay.log()).doesNotContain("HTTP 429");
    }

    @Test
    void aBatchThatIsOverTheServersLimitIsSentInParts() {
        startThroughProxies();
        proxies.forEach(
                proxy -> proxy.onBulk(bulk -> bulk.body().length() > 5000 ? new Answer(413, "") : proxy.forward(bulk)));

        rig.primary.execute(
                "insert into items select n, repeat('x', case n when 20 then 6000 else 500 end) from generate_series(3, 50) n");
        search.awaitRows("items", "id", "select * from items where id <> 20");
        eventually(
                () -> assertThat(search.errors()).hasSize(2).allMatch(error -> error.contains("limit for a request")));
    }

    @Test
    void aRefusedDocumentAnywhereInALargeBatchLeavesItsVersionBefore() {
        RelayProcess relay = startThroughProxies();
        proxies.forEach(proxy ->
                proxy.onBulk(bulk -> bulk.body().length() > 200_000 ? new Answer(413, "") : proxy.forward(bulk)));
        relay.terminate();
        rig.primary.execute("""
                insert into items select n, 'first' from generate_series(3, 6000) n;
                update items set note = case when id % 2000 = 0 then repeat('x', 200000) else 'second' end where id % 10 = 0""");
        rig.start("run");

        search.awaitRows(
                "items", "id", "select id, case when id % 2000 = 0 then 'first' else note end note from items");
        eventually(() -> assertThat(search.errors()).hasSize(6));
    }

    /** The server's words for a shard that is down quote the document, if the request has only one. */
    @Test
    void anOutageGivesNoDocumentAway() {
        RelayProcess relay = startThroughProxies();
        search.callEach("PUT", "items", "/_settings", "{\"index.write.wait_for_active_shards\": 2}");
        proxies.forEach(proxy -> proxy.onBulk(bulk ->
                proxy.forward(new Request("POST", bulk.target().replace("timeout=30s", "timeout=10ms"), bulk.body()))));

        rig.primary.execute("insert into items values (3, 'confidential')");
        search.servers.forEach(server -> eventually(
                () -> assertThat(relay.log()).containsPattern("sink " + server + ".*unavailable_shards_exception")));
        assertThat(relay.log() + rig.problems()).doesNotContain("confidential");
        assertThat(search.errors()).isEmpty();
    }

    /** The first is the block that a server sets when its disk is nearly full. */
    @ParameterizedTest
    @CsvSource({"read_only_allow_delete, Its disk is full", "write, Lift that block"})
    void aBlockedIndexIsAnOutageAndNoDeadLetter(String block, String advice) {
        rig.setUp(search.mirror("items"));
        RelayProcess relay = rig.start("run");
        awaitItems();

        search.callEach("PUT", "items", "/_settings", "{\"index.blocks." + block + "\": true}");
        rig.primary.execute("insert into items values (3, 'c')");
        search.servers.forEach(
                server -> eventually(() -> assertThat(relay.log()).containsPattern("sink " + server + ".*" + advice)));
        assertThat(search.errors()).isEmpty();

        search.callEach("PUT", "items", "/_settings", "{\"index.blocks." + block + "\": false}");
        awaitItems();
    }

    /** Another worker's rebuild takes the aliases with the old index. */
    @Test
    void aTruncateIsNotLostOnAWorkerWhoseAliasIsGone() {
        startThroughProxies();
        search.callEach("DELETE", "items", "/_alias/*", "");

        rig.primary.execute("truncate items");
        awaitItems();
    }

    @Test
    void aDeletedIndexIsReportedAndRepaired() {
        rig.setUp(search.mirror("items"));
        rig.start("run");
        awaitItems();
        eventually(() -> assertThat(
                        rig.staging.number("select count(*) from relay.stores where contents::text like '%the index%'"))
                .isEqualTo(2));

        search.callEach("DELETE", "items", "", "");
        eventually(() -> assertThat(rig.problems()).contains("the index " + search.index("items") + " dropped"));

        rig.relay("verify", "p", "--repair");
        awaitItems();
        eventually(() -> assertThat(rig.problems()).isEqualTo("[]"));
    }
}
