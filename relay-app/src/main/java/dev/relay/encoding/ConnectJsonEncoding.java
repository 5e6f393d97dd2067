package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A schema and a payload in each message, as Kafka Connect's JsonConverter writes them. */
public final class ConnectJsonEncoding implements Encoding {
    @Override
    public ValueWriter writer(DataType type, String topic, boolean isKey) {
        byte[] prefix = ("{\"schema\":" + schema(type) + ",\"payload\":").getBytes(UTF_8);
        return isKey ? new JsonKeyWriter(prefix, "}") : new JsonValueWriter(prefix, "}");
    }

    /** The members are in the converter's order, since a key's bytes choose its partition. */
    private static ObjectNode schema(DataType type) {
        ObjectNode schema = JsonNodeFactory.instance.objectNode();
        schema.put(
                "type",
                switch (type.kind()) {
                    case FLOAT32 -> "float";
                    case FLOAT64 -> "double";
                    default -> type.kind().name().toLowerCase(Locale.ROOT);
                });
        switch (type.kind()) {
            case ARRAY -> {
                DataType element = requireNonNull(type.element());
                if (element.isMapEntry()) {
                    putMap(
                            schema,
                            element.fields().get(0).type(),
                            element.fields().get(1).type());
                } else {
                    schema.set("items", schema(element));
                }
            }
            case MAP -> putMap(schema, DataType.of(DataType.Kind.STRING), requireNonNull(type.element()));
            case STRUCT -> {
                ArrayNode fields = schema.putArray("fields");
                type.fields().forEach(field -> fields.add(schema(field.type()).put("field", field.name())));
            }
            default -> {}
        }
        schema.put("optional", type.optional());
        if (type.name() != null) {
            schema.put("name", type.name());
        }
        if (type.version() != 0) {
            schema.put("version", type.version());
        }
        if (type.doc() != null) {
            schema.put("doc", type.doc());
        }
        type.parameters()
                .forEach(
                        (name, value) -> schema.withObjectProperty("parameters").put(name, value));
        if (type.defaultValue() != null) {
            schema.putRawValue("default", new RawValue(type.defaultValue()));
        }
        return schema;
    }

    private static void putMap(ObjectNode schema, DataType key, DataType value) {
        schema.put("type", "map");
        schema.set("keys", schema(key));
        schema.set("values", schema(value));
    }

    @Override
    public byte @Nullable [] toJson(byte[] message) {
        try (JsonParser parser = PgJson.FACTORY.createParser(message)) {
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                JsonToken value = parser.nextToken();
                int start = (int) parser.currentTokenLocation().getByteOffset();
                parser.skipChildren().finishToken();
                // A message in UTF-16 has no byte offsets.
                if (name.equals("payload") && value != null && start >= 0) {
                    int end = value.isNumeric()
                            ? start + parser.getTextLength()
                            : (int) parser.currentLocation().getByteOffset();
                    return Arrays.copyOfRange(message, start, end);
                }
            }
            return null;
        } catch (IOException notJson) {
            return null;
        }
    }
}
