package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.JSON;
import static dev.relay.sink.search.SearchClient.segment;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The record of which table of which pipeline an index belongs to. Two tables in one index would overwrite each other's
 * documents, and a truncate of either would delete both.
 */
record IndexClaim(SearchRecords records, Origin origin, String index) {
    static final String PREFIX = "index ";
    static final String TABLE = "table";

    /** From the identity of each index that Relay has rebuilt under this name to that of the first. */
    static final String REBUILT = "rebuilt";

    private static final String RELEASED = "released";
    private static final String GENERATION = "generation";

    /** Frees the indexes of a pipeline that has been torn down. Their documents stay. */
    static void release(SearchRecords records, Origin origin) {
        for (String id : records.of(origin).keySet()) {
            new IndexClaim(records, origin, id.substring(PREFIX.length())).change(claim -> claim.put(RELEASED, true));
        }
    }

    Optional<SearchRecords.Stored> find() {
        return records.find(PREFIX + index);
    }

    /** Throws if it is another's. {@code takeOver} runs first if the index was an earlier setup's. */
    void make(TableName table, Runnable takeOver) {
        ObjectNode ours = JSON.createObjectNode()
                .put(SearchRecords.CAPTURE, origin.capture())
                .put(GENERATION, origin.generation())
                .put("pipeline", origin.pipeline())
                .put(TABLE, table.toString());
        SearchRecords.Stored found;
        do {
            found = find().orElse(null);
            if (found != null) {
                conflict(found.content(), table).ifPresent(Failure::raise);
                if (isThisSetups(found.content())) {
                    return;
                }
                takeOver.run();
            }
        } while (!records.replace(PREFIX + index, found, ours));
    }

    /** Lets an index that is about to take another's place pass for it, so that the swap is not taken for a restore. */
    void noteRebuilt(String identity, String successor) {
        change(claim -> {
            ObjectNode rebuilt = claim.withObjectProperty(REBUILT);
            rebuilt.put(successor, rebuilt.path(identity).asText(identity));
        });
    }

    private void change(Consumer<ObjectNode> edit) {
        for (Optional<SearchRecords.Stored> found = find(); found.isPresent(); found = find()) {
            edit.accept(found.get().content());
            if (records.replace(PREFIX + index, found.get(), found.get().content())) {
                return;
            }
        }
    }

    private boolean isThisSetups(JsonNode claim) {
        return !claim.has(RELEASED)
                && claim.path(SearchRecords.CAPTURE).asText().equals(origin.capture())
                && claim.path(GENERATION).asLong() == origin.generation();
    }

    Optional<String> conflict(JsonNode claim, TableName table) {
        String pipeline = claim.path("pipeline").asText();
        if (!claim.has(RELEASED) && !claim.path(SearchRecords.CAPTURE).asText().equals(origin.capture())) {
            return Optional.of("the index " + index + " of " + records.client() + " belongs to the pipeline " + pipeline
                    + (pipeline.equals(origin.pipeline()) ? " of another staging database" : "")
                    + ". Give this sink an index of its own. If that pipeline is gone, free it with: DELETE /"
                    + SearchRecords.INDEX + "/_doc" + segment(PREFIX + index));
        }
        String owner = claim.path(TABLE).asText();
        return isThisSetups(claim) && !owner.equals(table.toString())
                ? Optional.of(shared(index, owner, table))
                : Optional.empty();
    }

    static String shared(String index, Object one, TableName other) {
        return "the index " + index + " would hold both " + one + " and " + other
                + ". Put {table} in the sink's index, with {schema} if that is not enough, or exclude one.";
    }
}
