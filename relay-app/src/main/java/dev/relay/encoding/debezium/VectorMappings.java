package dev.relay.encoding.debezium;

import static dev.relay.encoding.model.DataType.Kind.FLOAT64;
import static dev.relay.encoding.model.DataType.Kind.INT16;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The types of pgvector. */
final class VectorMappings {
    private static final DataType ENTRY = DataType.mapEntry(DataType.of(INT16), DataType.of(FLOAT64));
    private static final Field INDEX = ENTRY.fields().get(0);
    private static final Field VALUE = ENTRY.fields().get(1);
    private static final Field DIMENSIONS = new Field("dimensions", DataType.of(INT16));
    private static final Field ENTRIES = new Field("vector", DataType.array(ENTRY));
    private static final String SPARSE_NAME = "io.debezium.data.SparseDoubleVector";

    /** A vector such as <code>{1:2.5,7:1}/9</code>. */
    static final TypeMapping SPARSE = TypeMapping.of(
            DataType.struct(SPARSE_NAME, List.of(DIMENSIONS, ENTRIES))
                    .named(SPARSE_NAME, 1)
                    .withDoc("Sparse double vector"),
            "{}/0",
            VectorMappings::writeSparse);

    private VectorMappings() {}

    /** A vector such as {@code [1,2.5]}. */
    static TypeMapping dense(String name, TypeMapping element) {
        DataType vector = DataType.array(element.type()).named("io.debezium.data." + name, 1);
        return TypeMapping.of(vector, "[]", (text, type, out) -> {
            String[] numbers = items(text);
            out.start(type, numbers.length);
            for (String number : numbers) {
                out.element();
                element.fromText().write(number, element.type(), out);
            }
            out.end(type);
        });
    }

    private static void writeSparse(String text, DataType type, ValueWriter out) {
        int slash = text.lastIndexOf('/');
        int dimensions = Integer.parseInt(text.substring(slash + 1));
        if (dimensions > Short.MAX_VALUE) {
            throw new Unencodable("is a vector of more than 32,767 dimensions, which Debezium's schema cannot hold");
        }
        String[] pairs = items(text.substring(0, slash));
        // Debezium's entries are in the order of a HashMap of this size.
        Map<Short, Double> entries = new HashMap<>(pairs.length);
        for (String pair : pairs) {
            int colon = pair.indexOf(':');
            entries.put(Short.valueOf(pair.substring(0, colon)), Double.valueOf(pair.substring(colon + 1)));
        }
        out.start(type, 2);
        out.field(DIMENSIONS);
        out.writeLong(DIMENSIONS.type(), dimensions);
        out.field(ENTRIES);
        out.start(ENTRIES.type(), entries.size());
        entries.forEach((index, value) -> {
            out.element();
            out.start(ENTRY, 2);
            out.field(INDEX);
            out.writeLong(INDEX.type(), index);
            out.field(VALUE);
            out.writeDouble(VALUE.type(), value);
            out.end(ENTRY);
        });
        out.end(ENTRIES.type());
        out.end(type);
    }

    /** What stands between a pair of brackets. */
    private static String[] items(String list) {
        return list.length() == 2
                ? new String[0]
                : list.substring(1, list.length() - 1).split(",", -1);
    }
}
