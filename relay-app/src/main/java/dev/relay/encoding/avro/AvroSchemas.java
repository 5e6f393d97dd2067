package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.LogicalType;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.Schema;
import org.apache.commons.io.function.Uncheck;

/**
 * Makes the Avro schema of a type, as Confluent's AvroConverter does of a Connect schema. The properties are in the
 * converter's order too, since a registry may give another id to another spelling, and a key's id chooses its partition.
 */
final class AvroSchemas {
    /** The property of a field whose own name Avro does not allow. */
    static final String ORIGINAL_NAME = "relay.name";

    static final ObjectMapper JSON = new ObjectMapper();

    /** What the converter gives a decimal that does not say. */
    private static final String DEFAULT_PRECISION = "64";

    private static final Map<String, String> CONNECT_LOGICAL_TYPES = Map.of(
            DataType.DECIMAL,
            "decimal",
            "org.apache.kafka.connect.data.Date",
            "date",
            "org.apache.kafka.connect.data.Time",
            "time-millis",
            "org.apache.kafka.connect.data.Timestamp",
            "timestamp-millis");

    private final boolean likeConnect;
    private final Map<String, List<DataType.Field>> records = new HashMap<>();

    private AvroSchemas(boolean likeConnect) {
        this.likeConnect = likeConnect;
    }

    /** Unless it is {@code likeConnect}, the schema has all of Avro's logical types, and no properties of Connect's. */
    static Schema of(DataType type, boolean likeConnect) {
        return parse(new AvroSchemas(likeConnect).schema(type).toString());
    }

    /** Debezium gives some fields a default, such as NaN, that a strict parser would refuse. */
    static Schema parse(String text) {
        return new Schema.Parser().setValidateDefaults(false).parse(text);
    }

    private JsonNode schema(DataType type) {
        JsonNode base = type.kind() == DataType.Kind.STRUCT ? record(type) : unnamed(type);
        if (!type.optional()) {
            return base;
        }
        // A field's default must be of its union's first branch.
        ArrayNode union = JSON.createArrayNode();
        return hasDefault(type)
                ? union.add(base).add("null")
                : union.add("null").add(base);
    }

    /** The converter puts null first in an optional struct's union, whatever its default. */
    private static boolean hasDefault(DataType type) {
        return type.defaultValue() != null && !(type.optional() && type.kind() == DataType.Kind.STRUCT);
    }

    private JsonNode record(DataType type) {
        String name = AvroNames.ofRecord(requireNonNullElse(type.name(), "io.confluent.connect.avro.ConnectDefault"));
        while (records.containsKey(name) && !type.fields().equals(records.get(name))) {
            name += "_";
        }
        if (records.putIfAbsent(name, type.fields()) != null) {
            return TextNode.valueOf(name);
        }
        ObjectNode record = JSON.createObjectNode().put("type", "record").put("name", name);
        ArrayNode fields = record.putArray("fields");
        List<String> names = AvroNames.ofFields(
                type.fields().stream().map(DataType.Field::name).toList());
        for (int index = 0; index < names.size(); index++) {
            DataType.Field own = type.fields().get(index);
            ObjectNode field = fields.addObject().put("name", names.get(index)).set("type", schema(own.type()));
            if (hasDefault(own.type()) || own.type().optional()) {
                field.set("default", hasDefault(own.type()) ? defaultOf(own.type()) : NullNode.getInstance());
            }
            if (!own.name().equals(names.get(index))) {
                field.put(ORIGINAL_NAME, own.name());
            }
        }
        addConnectProperties(type, record);
        return record;
    }

    private JsonNode unnamed(DataType type) {
        ObjectNode schema = JSON.createObjectNode();
        schema.put(
                "type",
                switch (type.kind()) {
                    case BOOLEAN -> "boolean";
                    case INT16, INT32 -> "int";
                    case INT64 -> "long";
                    case FLOAT32 -> "float";
                    case FLOAT64 -> "double";
                    case STRING -> "string";
                    case BYTES -> "bytes";
                    case ARRAY -> "array";
                    case MAP, STRUCT -> "map";
                });
        if (type.element() != null) {
            schema.set(type.kind() == DataType.Kind.ARRAY ? "items" : "values", schema(type.element()));
        }
        String name = requireNonNullElse(type.name(), "");
        if (name.equals(DataType.DECIMAL)) {
            schema.put("scale", Integer.parseInt(type.parameters().getOrDefault("scale", "0")));
            schema.put(
                    "precision",
                    Integer.parseInt(type.parameters().getOrDefault(LogicalType.PRECISION, DEFAULT_PRECISION)));
        }
        addConnectProperties(type, schema);
        (likeConnect ? Optional.ofNullable(CONNECT_LOGICAL_TYPES.get(name)) : LogicalType.inAvro(name))
                .ifPresent(logical -> schema.put("logicalType", logical));
        return schema;
    }

    private void addConnectProperties(DataType type, ObjectNode schema) {
        if (!likeConnect || type.isMapEntry()) {
            return;
        }
        if (type.doc() != null) {
            schema.put("connect.doc", type.doc());
        }
        if (type.version() != 0) {
            schema.put("connect.version", type.version());
        }
        if (!type.parameters().isEmpty()) {
            schema.set("connect.parameters", JSON.valueToTree(type.parameters()));
        }
        if (type.defaultValue() != null) {
            schema.set("connect.default", defaultOf(type));
        }
        if (type.name() != null) {
            schema.put("connect.name", type.name());
        }
        if (type.kind() == DataType.Kind.INT16) {
            schema.put("connect.type", "int16");
        }
    }

    private static JsonNode defaultOf(DataType type) {
        return inAvro(type, Uncheck.get(() -> JSON.readTree(requireNonNull(type.defaultValue()))));
    }

    /** In a schema, Avro writes each byte as the character of that number. */
    private static JsonNode inAvro(DataType type, JsonNode value) {
        if (value.isTextual() && type.kind() == DataType.Kind.BYTES) {
            return TextNode.valueOf(new String(Base64.getDecoder().decode(value.asText()), ISO_8859_1));
        }
        if (value instanceof ArrayNode array) {
            for (int index = 0; index < array.size(); index++) {
                array.set(index, inAvro(requireNonNull(type.element()), array.get(index)));
            }
        } else if (value instanceof ObjectNode struct) {
            type.fields().forEach(field -> struct.set(field.name(), inAvro(field.type(), struct.path(field.name()))));
        }
        return value;
    }
}
