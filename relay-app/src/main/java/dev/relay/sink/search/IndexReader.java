package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.JSON;
import static dev.relay.sink.search.SearchClient.MAX_REPLY_BYTES;
import static dev.relay.sink.search.SearchClient.segment;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.httpclient.Reply;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Reads an index's documents back, in bounded memory, by its name or through a worker's alias. */
record IndexReader(SearchClient client, String index) {
    static final Map<String, Object> ALL = Map.of("match_all", Map.of());

    private static final int PAGE = 2_000;

    /** A comparison may wait for deliveries between two pages. */
    private static final String KEEP_ALIVE = "30m";

    private static final JsonMembers DOCS = new JsonMembers(List.of("docs"));
    private static final JsonMembers SOURCE = new JsonMembers(List.of("_source"));

    /** Gives the documents that match, without their sources, a page at a time. It sees all that has been written by now. */
    void scan(Object query, Consumer<List<BulkItem>> pages) {
        Optional<JsonNode> refreshed = client.find("POST", segment(index) + "/_refresh", null);
        if (refreshed.isEmpty()) {
            requireMayBeMissing();
            return;
        }
        requireAllShards(refreshed.get());
        JsonNode page = page(
                segment(index) + "/_search?allow_partial_search_results=false&scroll=" + KEEP_ALIVE,
                Map.of("query", query, "size", PAGE, "sort", "_doc", "_source", false, "version", true));
        try {
            while (!page.at("/hits/hits").isEmpty()) {
                pages.accept(page.at("/hits/hits")
                        .valueStream()
                        .map(hit -> new BulkItem(
                                hit.path("_id").asText(),
                                hit.path("_routing").textValue(),
                                hit.path("_version").asLong(),
                                null))
                        .toList());
                page = page("/_search/scroll", Map.of("scroll", KEEP_ALIVE, "scroll_id", page.path("_scroll_id")));
            }
        } finally {
            Object scroll = Map.of("scroll_id", page.path("_scroll_id"));
            BestEffort.run(() -> client.find("DELETE", "/_search/scroll", scroll));
        }
    }

    /** An index that does not exist has no documents. But when a worker's alias is gone, its index may be full. */
    private void requireMayBeMissing() {
        if (WriteAliases.isOne(index)) {
            throw WriteAliases.fenced(client);
        }
    }

    private JsonNode page(String path, Object request) {
        return requireAllShards(
                client.requireSuccess(client.transfer(path, SearchClient.bytes(request), MAX_REPLY_BYTES)));
    }

    private JsonNode requireAllShards(JsonNode reply) {
        if (reply.at("/_shards/failed").asInt() > 0 || reply.path("timed_out").asBoolean()) {
            throw Failure.unavailable(client + " could not read all shards of the index " + index + ".");
        }
        return reply;
    }

    /** Gives those that exist of the documents with these ids, as they are now. */
    void get(Collection<String> ids, boolean withSources, Consumer<List<BulkItem>> found) {
        List<BulkItem> wanted = ids.stream().map(id -> new BulkItem(id, null)).toList();
        for (int from = 0; from < wanted.size(); from += PAGE) {
            read(wanted.subList(from, Math.min(wanted.size(), from + PAGE)), withSources, found);
        }
    }

    /** Like {@link #get}, for a page of a scan. If the reply is too long, it asks for fewer at a time. */
    void read(List<BulkItem> wanted, boolean withSources, Consumer<List<BulkItem>> found) {
        ObjectNode request = JSON.createObjectNode();
        for (BulkItem item : wanted) {
            ObjectNode document = request.withArrayProperty("docs").addObject().put("_id", item.id());
            if (item.routing() != null) {
                document.put("routing", item.routing());
            }
        }
        Reply reply = client.transfer(
                segment(index) + "/_mget?_source=" + withSources,
                SearchClient.bytes(request),
                wanted.size() == 1 ? Integer.MAX_VALUE : MAX_REPLY_BYTES);
        if (reply.isCut() && wanted.size() > 1) {
            int part = Math.max(1, wanted.size() / 8);
            for (int from = 0; from < wanted.size(); from += part) {
                read(wanted.subList(from, Math.min(wanted.size(), from + part)), withSources, found);
            }
        } else {
            found.accept(documents(wanted, reply, withSources));
        }
    }

    /** A source keeps its bytes, so that every number keeps its digits. */
    private List<BulkItem> documents(List<BulkItem> wanted, Reply reply, boolean withSources) {
        JsonNode answers = client.requireSuccess(reply).path("docs");
        if (answers.size() != wanted.size()) {
            throw client.notASearchServer();
        }
        List<JsonValue> texts =
                requireNonNull(DOCS.find(JsonValue.of(reply.body()))[0]).elements();
        List<BulkItem> documents = new ArrayList<>();
        for (int at = 0; at < wanted.size(); at++) {
            JsonNode answer = answers.get(at);
            if (answer.at("/error/type").asText().equals("index_not_found_exception")) {
                requireMayBeMissing();
            } else if (answer.has("error")) {
                throw Failure.unavailable(client + " could not read the index " + index + " ("
                        + answer.at("/error/type").asText() + ").");
            }
            if (answer.path("found").asBoolean()) {
                JsonValue source = SOURCE.find(texts.get(at))[0];
                if (source == null && withSources) {
                    throw Failure.needsPerson("the index " + index + " of " + client
                            + " keeps no _source, so its documents cannot be read back. Use an index that does.");
                }
                documents.add(new BulkItem(
                        wanted.get(at).id(),
                        wanted.get(at).routing(),
                        answer.path("_version").asLong(),
                        source == null ? null : onOneLine(source)));
            }
        }
        return documents;
    }

    /** Other people's documents may have line breaks, which in JSON can only be white space. */
    private static byte[] onOneLine(JsonValue source) {
        byte[] json = Arrays.copyOfRange(source.json(), source.from(), source.to());
        for (int at = 0; at < json.length; at++) {
            json[at] = json[at] == '\n' ? (byte) ' ' : json[at];
        }
        return json;
    }
}
