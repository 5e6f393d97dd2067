package dev.relay.sink.search;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.sandbox.SearchServer;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A rig whose pipelines write to OpenSearch and to Elasticsearch at once, in indexes of its own. */
final class SearchRig implements AutoCloseable {
    final Rig rig = new Rig();
    final List<SearchServer> servers = List.of(SharedServers.openSearch(), SharedServers.elasticsearch());

    String index(String name) {
        return rig.topic + "-" + name;
    }

    /** A sink for each server, named after it and the suffix. */
    String sinks(String suffix, String index, String more) {
        return servers.stream()
                .map(server -> "{name: %s%s, %s, index: \"%s\", %s}"
                        .formatted(server, suffix, server.sinkSettings(), index(index), more))
                .collect(joining(", "));
    }

    /** The pipeline {@code p}, in which each table has the index of its name. */
    String mirror(String include) {
        return "p: {source: {type: tables, url: \"$PRIMARY\", include: [%s]}, sinks: [%s]}"
                .formatted(include, sinks("", "{table}", ""));
    }

    void callEach(String method, String index, String below, String body) {
        servers.forEach(server -> server.call(method, "/" + index(index) + below, body));
    }

    /** Waits until each server has exactly the rows of a query, by the ids that an expression gives. */
    void awaitRows(String index, String id, String query) {
        Map<String, JsonNode> expected = new TreeMap<>();
        rig.primary
                .json("select coalesce(jsonb_object_agg((%s)::text, to_jsonb(r)), '{}') from (%s) r"
                        .formatted(id, query))
                .get(0)
                .forEachEntry(expected::put);
        servers.forEach(server -> eventually(() -> assertThat(server.documents(index(index)))
                .as(() -> server + " " + rig.problems() + " " + errors())
                .isEqualTo(expected)));
    }

    /** Each server finds exactly these ids. The search is in Lucene's syntax. */
    void assertFinds(String index, String search, String... ids) {
        String query = "{\"query\": {\"query_string\": {\"query\": " + TextNode.valueOf(search) + "}}}";
        callEach("POST", index, "/_refresh", "");
        servers.forEach(server -> assertThat(server.call("POST", "/" + index(index) + "/_search", query)
                        .findValuesAsText("_id"))
                .as("%s in %s", search, server)
                .containsExactlyInAnyOrder(ids));
    }

    /** Each dead letter's sink and reason. */
    List<String> errors() {
        return rig.staging.column("select sink || ' ' || error from relay.dead_letters order by sink, key");
    }

    @Override
    public void close() throws IOException {
        rig.close();
        servers.forEach(server -> server.call("GET", "/" + index("*") + "/_alias", "")
                .fieldNames()
                .forEachRemaining(index -> server.call("DELETE", "/" + index, "")));
    }
}
