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

    /** Whether it keeps a column's values in one type, and so converts the older ones when a log's column gets another. */
    default boolean converts() {
        return false;
    }

    /** It must have the keys that the log's topic has, each with the values of a row that was committed. */
    default Optional<Finding> compareLog(
            Pipeline pipeline, SourceTable table, List<Message> topic, LogComparison committed) {
        List<ObjectNode> expected = topic.stream()
                .collect(Collectors.toMap(Message::key, Message::value, (older, newer) -> newer))
                .values()
                .stream()
                .filter(JsonNode::isObject)
                .map(this::keyOf)
                .toList();
        List<JsonNode> rows = rows(pipeline, table);
        String subject = "the log in " + name();
        return new MirrorComparison(subject, List.of("n"), expected)
                .withRows(rows.stream().<JsonNode>map(this::keyOf).toList())
                .or(() -> committed
                        .withRows(rows, new LogComparison.Spelling(this::comparable, converts()))
                        .map(found -> new Finding(found.kind(), subject + ": " + found.detail())));
    }

    private ObjectNode keyOf(JsonNode event) {
        return Json.MAPPER.createObjectNode().put("n", event.path("n").asText());
    }

    /** Removes what the round has written. */
    @Override
    void close();
}
