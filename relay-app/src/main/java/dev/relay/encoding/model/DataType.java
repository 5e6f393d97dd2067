package dev.relay.encoding.model;

import dev.relay.postgres.JsonBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The type of a message or of a part of one. It says what a schema of Kafka Connect says.
 *
 * @param name a struct's, or a logical type's such as {@link #DECIMAL}
 * @param version 0 if it has none
 * @param defaultValue the default as plain JSON, in which bytes are base64
 * @param fields a struct's
 * @param element an array's elements, or a map's values. A map's keys are strings.
 */
public record DataType(
        Kind kind,
        boolean optional,
        @Nullable String name,
        int version,
        @Nullable String doc,
        Map<String, String> parameters,
        @Nullable String defaultValue,
        List<Field> fields,
        @Nullable DataType element) {
    /** Bytes that hold the unscaled value in two's complement. The parameter {@code scale} goes with it. */
    public static final String DECIMAL = "org.apache.kafka.connect.data.Decimal";

    /** A struct of a key and a value. Avro and JSON both write a map whose keys are not strings as an array of these. */
    private static final String MAP_ENTRY = "io.confluent.connect.avro.MapEntry";

    public enum Kind {
        BOOLEAN,
        INT16,
        INT32,
        INT64,
        FLOAT32,
        FLOAT64,
        STRING,
        BYTES,
        ARRAY,
        MAP,
        STRUCT
    }

    /** A member of a struct. */
    public record Field(String name, DataType type, Label label) {
        public Field(String name, DataType type) {
            this(name, type, new Label(name, JsonBuffer.label(name)));
        }

        private Field unlabelled() {
            return new Field(name, type, new Label(name, new byte[0]));
        }
    }

    /** A field's name as JSON writes it, made once. It is empty in a map's entry. */
    public static final class Label {
        private final String name;
        private final byte[] json;

        private Label(String name, byte[] json) {
            this.name = name;
            this.json = json;
        }

        public byte[] json() {
            return json;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Label label && label.name.equals(name);
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }
    }

    public static DataType of(Kind primitive) {
        return new DataType(primitive, false, null, 0, null, Map.of(), null, List.of(), null);
    }

    public static DataType struct(String name, List<Field> fields) {
        // In JSON a map's entry is a pair, with no names.
        List<Field> own =
                name.equals(MAP_ENTRY) ? fields.stream().map(Field::unlabelled).toList() : List.copyOf(fields);
        return new DataType(Kind.STRUCT, false, name, 0, null, Map.of(), null, own, null);
    }

    /** An array of these is a map whose keys are not strings. */
    public static DataType mapEntry(DataType key, DataType value) {
        return struct(MAP_ENTRY, List.of(new Field("key", key), new Field("value", value)));
    }

    public boolean isMapEntry() {
        return MAP_ENTRY.equals(name);
    }

    public static DataType array(DataType element) {
        return new DataType(Kind.ARRAY, false, null, 0, null, Map.of(), null, List.of(), element);
    }

    public static DataType map(DataType value) {
        return new DataType(Kind.MAP, false, null, 0, null, Map.of(), null, List.of(), value);
    }

    public static DataType decimal(int scale) {
        return of(Kind.BYTES).named(DECIMAL, 1).with("scale", Integer.toString(scale));
    }

    public DataType optional(boolean value) {
        return new DataType(kind, value, name, version, doc, parameters, defaultValue, fields, element);
    }

    public DataType named(String value, int number) {
        return new DataType(kind, optional, value, number, doc, parameters, defaultValue, fields, element);
    }

    public DataType withDoc(String value) {
        return new DataType(kind, optional, name, version, value, parameters, defaultValue, fields, element);
    }

    public DataType withDefault(@Nullable String json) {
        return new DataType(kind, optional, name, version, doc, parameters, json, fields, element);
    }

    /** With one more parameter. They keep their order. */
    public DataType with(String parameter, String value) {
        Map<String, String> more = new LinkedHashMap<>(parameters);
        more.put(parameter, value);
        return new DataType(
                kind, optional, name, version, doc, Collections.unmodifiableMap(more), defaultValue, fields, element);
    }
}
