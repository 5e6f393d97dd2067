package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.mongodb.client.MongoClient;
import dev.relay.sandbox.Mongo;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.bson.BsonBinarySubType;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** A MongoDB sink, read back by the rules of docs/mongodb-sink.md. The sink has {@code timestamps: text}. */
record Documents(String url, MongoClient client, String database) implements OtherSink {
    private static final int DECIMAL128_DIGITS = 34;
    private static final String ESCAPE = "_relay_column";

    Documents(Mongo server, String database) {
        this(server.url(), server.client(), database);
    }

    @Override
    public String name() {
        return "mongodb";
    }

    @Override
    public boolean serves(Case.Route route) {
        return route == Case.Route.PLAIN;
    }

    @Override
    public Map<String, Object> settings(Pipeline pipeline) {
        return Map.of(
                "type",
                "mongodb",
                "url",
                url,
                "database",
                database,
                "collection",
                "{schema}.{table}",
                "timestamps",
                "text");
    }

    @Override
    public List<JsonNode> rows(Pipeline pipeline, SourceTable table) {
        return client.getDatabase(database)
                .getCollection(table.schema() + "." + table.name(), BsonDocument.class)
                .find()
                .<JsonNode>map(document -> row(document, table.key().equals(List.of("_id"))))
                .into(new ArrayList<>());
    }

    @Override
    public JsonNode comparable(JsonNode row) {
        return Json.mapScalars(row, Documents::unscaled);
    }

    @Override
    public void close() {
        client.close();
    }

    private static ObjectNode row(BsonDocument document, boolean idIsColumn) {
        ObjectNode row = Json.MAPPER.createObjectNode();
        document.forEach((name, value) -> {
            if (name.startsWith(ESCAPE)) {
                row.set(name.substring(ESCAPE.length()), json(value));
            } else if (name.equals("_id") ? idIsColumn : !name.startsWith("_relay")) {
                row.set(name, json(value));
            }
        });
        return row;
    }

    private static JsonNode json(BsonValue value) {
        return switch (value.getBsonType()) {
            case DOCUMENT -> {
                ObjectNode object = Json.MAPPER.createObjectNode();
                value.asDocument().forEach((name, member) -> object.set(name, json(member)));
                yield object;
            }
            case ARRAY ->
                Json.MAPPER
                        .createArrayNode()
                        .addAll(value.asArray().stream().map(Documents::json).toList());
            case BINARY ->
                TextNode.valueOf(
                        BsonBinarySubType.isUuid(value.asBinary().getType())
                                ? value.asBinary().asUuid().toString()
                                : "\\x"
                                        + HexFormat.of()
                                                .formatHex(value.asBinary().getData()));
            // NaN and the infinities are not JSON, so they become strings, as in to_jsonb.
            case DOUBLE -> Json.parse(Double.toString(value.asDouble().getValue()));
            case DECIMAL128 -> Json.parse(value.asDecimal128().getValue().toString());
            case INT32, INT64 -> Json.parse(Long.toString(value.asNumber().longValue()));
            case BOOLEAN -> Json.parse(Boolean.toString(value.asBoolean().getValue()));
            case NULL -> Json.parse("null");
            case STRING -> TextNode.valueOf(value.asString().getValue());
            default -> TextNode.valueOf(value.toString());
        };
    }

    /** A double has no scale, and a number that is too long for a Decimal128 is stored as its text. */
    private static JsonNode unscaled(JsonNode value) {
        if (!value.isNumber()) {
            return value;
        }
        BigDecimal number = value.decimalValue().stripTrailingZeros();
        return number.precision() > DECIMAL128_DIGITS
                ? TextNode.valueOf(value.decimalValue().toPlainString())
                : DecimalNode.valueOf(number);
    }
}
