package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** JSON with every digit of its numbers. */
final class Json {
    static final JsonMapper MAPPER = JsonMapper.builder()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();

    private static final int LONGEST_SHOWN = 200;

    private Json() {}

    /** Text that is not JSON becomes a string, so that it is reported as a wrong value. */
    static JsonNode parse(@Nullable String text) {
        try {
            return text == null ? NullNode.getInstance() : MAPPER.readTree(text);
        } catch (IOException malformed) {
            return TextNode.valueOf(text);
        }
    }

    static JsonNode parse(byte @Nullable [] bytes) {
        return parse(bytes == null ? null : new String(bytes, UTF_8));
    }

    static boolean isAbsent(JsonNode value) {
        return value.isNull() || value.isMissingNode();
    }

    /** Equal for values that {@code jsonb} would print alike: 1e2 is 100, but 1.0 is not 1.00. A missing value is null. */
    static String canonical(JsonNode value) {
        if (value.isObject()) {
            return value.propertyStream()
                    .sorted(Map.Entry.comparingByKey())
                    .map(member -> TextNode.valueOf(member.getKey()) + ":" + canonical(member.getValue()))
                    .collect(joining(",", "{", "}"));
        }
        if (value.isArray()) {
            return value.valueStream().map(Json::canonical).collect(joining(",", "[", "]"));
        }
        return value.isNumber() ? value.decimalValue().toPlainString() : isAbsent(value) ? "null" : value.toString();
    }

    /** A copy in which each value that is no object or array is replaced. */
    static JsonNode mapScalars(JsonNode value, UnaryOperator<JsonNode> replacement) {
        if (value.isObject()) {
            ObjectNode object = MAPPER.createObjectNode();
            value.properties()
                    .forEach(member -> object.set(member.getKey(), mapScalars(member.getValue(), replacement)));
            return object;
        }
        return value.isArray()
                ? MAPPER.createArrayNode()
                        .addAll(value.valueStream()
                                .map(element -> mapScalars(element, replacement))
                                .toList())
                : replacement.apply(value);
    }

    static String show(JsonNode value) {
        String text = value.isMissingNode() ? "absent" : value.toString();
        return text.length() > LONGEST_SHOWN ? text.substring(0, LONGEST_SHOWN) + "…" : text;
    }
}
