package dev.relay.encoding.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.ValueWriter;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * How Debezium writes the values of one PostgreSQL type. Converters are given the type, since a column makes it optional
 * or gives it a default. They throw {@link IllegalArgumentException} or the like at a value that does not fit.
 *
 * @param zero writes what stands in a NOT NULL column whose value PostgreSQL did not send
 */
record TypeMapping(
        DataType type,
        Converter<String> fromText,
        Converter<JsonValue> fromJson,
        BiConsumer<DataType, ValueWriter> zero) {
    @FunctionalInterface
    interface Converter<T> {
        void write(T value, DataType type, ValueWriter out);
    }

    /** For a type whose JSON is its text, in quotes or not. */
    static TypeMapping of(DataType type, String zero, Converter<String> fromText) {
        return new TypeMapping(
                type,
                fromText,
                (value, as, out) -> fromText.write(value.text(), as, out),
                (as, out) -> fromText.write(zero, as, out));
    }

    /** Debezium's own logical types are all at version 1. */
    static DataType logical(DataType.Kind kind, String name) {
        return DataType.of(kind).named("io.debezium." + name, 1);
    }

    static TypeMapping string(DataType type) {
        return of(type, "", (text, as, out) -> out.writeString(as, text)).fromJson(JsonValue::writeText);
    }

    TypeMapping fromJson(Converter<JsonValue> converter) {
        return new TypeMapping(type, fromText, converter, zero);
    }

    TypeMapping zero(BiConsumer<DataType, ValueWriter> writer) {
        return new TypeMapping(type, fromText, fromJson, writer);
    }

    /** With an optional type, or a required one. */
    TypeMapping optional(boolean value) {
        return as(type.optional(value));
    }

    TypeMapping as(DataType other) {
        return new TypeMapping(other, fromText, fromJson, zero);
    }

    /** With a default, which then also stands for a value that was not sent. A text that does not fit gives none. */
    TypeMapping withDefault(@Nullable String text) {
        if (text == null || type.kind() == DataType.Kind.STRUCT) {
            return this;
        }
        JsonValueWriter json = new JsonValueWriter();
        try {
            fromText.write(text, type, json);
        } catch (RuntimeException isAnExpression) {
            return this;
        }
        return new TypeMapping(
                type.withDefault(new String(json.finish(), UTF_8)),
                fromText,
                fromJson,
                (as, out) -> fromText.write(text, as, out));
    }
}
