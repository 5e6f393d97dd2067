package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.Origin;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Relay's own records on a search server, which are the documents of one hidden index. */
record SearchRecords(SearchClient client) {
    static final String INDEX = "relay-records";

    /**
     * The least version of a document that Relay writes, which tells it from other people's. It is above a time in
     * microseconds, and JavaScript can still count that far.
     */
    static final long FIRST_VERSION = 8_000_000_000_000_000L;

    static final String CAPTURE = "capture";

    private static final String STORE = "store";
    private static final String VERSION = "version";
    private static final String CONFLICT = "version_conflict_engine_exception";

    /** A record as it was read. It can be replaced only while no one else has changed it. */
    record Stored(ObjectNode content, long version, String condition) {}

    private static String path(String id) {
        return "/" + INDEX + "/_doc" + segment(id);
    }

    /** Throws a {@link Failure} unless the server can be written to. Deleting what is not there tries that. */
    void check() {
        client.find("DELETE", path("check"), null);
        JsonNode found = client.call("POST", "/" + INDEX + "/_mget", Map.of("ids", List.of(STORE)));
        if (!found.has("docs")) {
            throw client.notASearchServer();
        }
    }

    Optional<Stored> find(String id) {
        return client.find("GET", path(id), null)
                .map(found -> new Stored(
                        found.withObjectProperty("_source"),
                        found.path("_version").asLong(),
                        "if_seq_no=" + found.path("_seq_no") + "&if_primary_term=" + found.path("_primary_term")));
    }

    /** Returns false if another process has written the record since it was read, or found missing. */
    boolean replace(String id, @Nullable Stored read, Object content) {
        String condition = read == null ? "op_type=create" : read.condition();
        return client.attempt("PUT", path(id) + "?refresh=true&" + condition, content, CONFLICT::equals)
                .isPresent();
    }

    /** The ids and contents of a pipeline's records. */
    Map<String, JsonNode> of(Origin origin) {
        Map<String, JsonNode> records = new TreeMap<>();
        client.find(
                        "POST",
                        "/" + INDEX + "/_search?size=10000&allow_partial_search_results=false",
                        Map.of("query", Map.of("match_phrase", Map.of(CAPTURE, origin.capture()))))
                .ifPresent(found -> found.at("/hits/hits")
                        .forEach(hit -> records.put(hit.path("_id").asText(), hit.path("_source"))));
        return records;
    }

    /** The server's random name, or an empty text. */
    String name() {
        return find(STORE).map(found -> found.content().path("name").asText()).orElse("");
    }

    /** Makes the index and the name, if there are none. */
    String requireName() {
        if (name().isEmpty()) {
            Object settings = Map.of("hidden", true, "number_of_shards", 1, "auto_expand_replicas", "0-1");
            Object mappings = Map.of("dynamic", false, "properties", Map.of(CAPTURE, Map.of("type", "keyword")));
            IndexDescription.create(client, INDEX, Map.of("settings", settings, "mappings", mappings));
            replace(STORE, null, Map.of("name", UUID.randomUUID().toString()));
        }
        return name();
    }

    /** Durably adds one to a counter, which is a record's version, and returns it. */
    long count(String id) {
        return client.call("PUT", path(id), Map.of()).path("_version").asLong();
    }

    /**
     * A version for documents, above the given one and all that were drawn before. The counter lives with the documents,
     * so no restore, failover or new setup of staging can make it repeat a number.
     */
    long nextVersion(long above) {
        long least = Math.max(above, FIRST_VERSION);
        long drawn = count(VERSION);
        if (drawn > least) {
            return drawn;
        }
        client.attempt("PUT", path(VERSION) + "?version_type=external&version=" + least, Map.of(), CONFLICT::equals);
        return count(VERSION);
    }
}
