package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.failure.Failure;
import java.util.List;
import java.util.Optional;

/**
 * An index as the server describes it.
 *
 * @param concrete its own name, which differs from the configured one if that is an alias
 * @param settings by their full names
 */
record IndexDescription(String concrete, JsonNode aliases, ObjectNode mappings, JsonNode settings) {
    /** All that a name or a wildcard stands for. */
    static List<IndexDescription> all(SearchClient client, String name) {
        return client.find("GET", segment(name) + "?flat_settings=true", null).stream()
                .flatMap(JsonNode::propertyStream)
                .map(index -> {
                    if (index.getValue().has("data_stream")) {
                        throw unfit(client, name, "a data stream");
                    }
                    return new IndexDescription(
                            index.getKey(),
                            index.getValue().path("aliases"),
                            index.getValue().withObjectProperty("mappings"),
                            index.getValue().path("settings"));
                })
                .toList();
    }

    static Optional<IndexDescription> find(SearchClient client, String name) {
        List<IndexDescription> found = all(client, name);
        if (found.size() > 1) {
            throw unfit(client, name, "an alias of several indexes");
        }
        return found.stream().findAny();
    }

    static IndexDescription get(SearchClient client, String name) {
        return find(client, name)
                .orElseThrow(() -> Failure.unavailable("the index " + name + " of " + client + " has been deleted."));
    }

    private static Failure unfit(SearchClient client, String name, String what) {
        return Failure.needsPerson(name + " is " + what + " in " + client
                + ", so Relay could not replace its documents. Name one index in the sink's index.");
    }

    /** Does nothing if the index exists. */
    static void create(SearchClient client, String name, Object definition) {
        client.attempt("PUT", segment(name), definition, "resource_already_exists_exception"::equals);
    }

    /** Changes when an index is made again, and when a snapshot is restored over it. */
    static String identity(JsonNode settings) {
        return settings.path("index.uuid").asText()
                + settings.path("index.history.uuid").asText();
    }

    boolean isBlocked() {
        return settings.path("index.blocks.write").asBoolean();
    }

    /** Whether the server keeps each document as it was sent. */
    boolean keepsSource() {
        return !mappings.has("_source")
                && settings.path("index.mapping.source.mode").asText("stored").equalsIgnoreCase("stored");
    }
}
