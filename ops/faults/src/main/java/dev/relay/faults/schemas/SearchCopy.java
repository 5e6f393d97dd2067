package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.faults.schemas.Case.Route;
import dev.relay.sandbox.SearchServer;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** An {@code opensearch} sink, with an index for each log and each table. */
record SearchCopy(SearchServer server, String round) implements OtherSink {
    private static final String ESCAPE = "_relay_column";

    @Override
    public String name() {
        return "opensearch";
    }

    /** The names of that route's tables fit no index. */
    @Override
    public boolean serves(Route route) {
        return route != Route.SHARED_TOPIC;
    }

    @Override
    public Map<String, Object> settings(Pipeline pipeline) {
        return Map.of(
                "type",
                "opensearch",
                "url",
                server.address(),
                "index",
                index(pipeline, "{schema}", "{table}"),
                "keep",
                "latest");
    }

    private String index(Pipeline pipeline, String schema, String table) {
        return pipeline.topic(name(), schema, table).toLowerCase(Locale.ROOT);
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        return server.documents(index(pipeline, table.schema(), table.name())).values().stream()
                .map(SearchCopy::row)
                .toList();
    }

    private static JsonNode row(JsonNode document) {
        ObjectNode row = Json.MAPPER.createObjectNode();
        document.properties().forEach(member -> {
            String name = member.getKey();
            row.set(
                    name.startsWith(ESCAPE) ? name.substring(ESCAPE.length()).replace("%2E", ".") : name,
                    member.getValue());
        });
        return row;
    }

    @Override
    public void close() {
        server.call("DELETE", "/" + round + ".*", "");
    }
}
