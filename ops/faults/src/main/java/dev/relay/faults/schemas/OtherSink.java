package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.faults.schemas.Case.Route;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** A sink that a round has beside Kafka, and how its users would read it. */
interface OtherSink extends AutoCloseable {
    String name();

    default boolean serves(Route route) {
        return true;
    }

    /** Its entry in relay.yaml, but for the name. Of a log, it holds each key's newest event. */
    Map<String, Object> settings(Pipeline pipeline);

    /** What it holds of a table. */
    List<JsonNode> rows(Pipeline pipeline, SourceTable table);

    /** A row of the sink's or the source's, without the distinctions that the manual says this sink does not keep. */
    default JsonNode comparable(JsonNode row) {
        return row;
    }

    default Optional<Finding> compare(Pipeline pipeline, SourceTable table, List<ObjectNode> expected) {
        return new MirrorComparison(
                        table.name() + " in " + name(),
                        table.key(),
                        expected.stream()
                                .map(row -> (ObjectNode) comparable(row))
                                .toList())
                .withRows(rows(pipeline, table).stream().map(this::comparable).toList());
    }

    /** It must have the events that the log's topic has. Only their keys are compared. */
    default Optional<Finding> compareLog(Pipeline pipeline, SourceTable table, List<Message> topic) {
        List<ObjectNode> expected = topic.stream()
                .collect(Collectors.toMap(Message::key, Message::value, (older, newer) -> newer))
                .values()
                .stream()
                .filter(JsonNode::isObject)
                .map(this::keyOf)
                .toList();
        return new MirrorComparison("the log in " + name(), List.of("n"), expected)
                .withRows(rows(pipeline, table).stream()
                        .<JsonNode>map(this::keyOf)
                        .toList());
    }

    private ObjectNode keyOf(JsonNode event) {
        return Json.MAPPER.createObjectNode().put("n", event.path("n").asText());
    }

    /** Removes what the round has written. */
    @Override
    void close();
}
