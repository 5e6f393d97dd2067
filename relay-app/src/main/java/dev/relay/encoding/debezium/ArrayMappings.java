package dev.relay.encoding.debezium;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.postgres.PgArrays;
import dev.relay.postgres.PgType;
import java.util.List;

/** Arrays, which in Debezium's schemas have one dimension. */
final class ArrayMappings {
    private ArrayMappings() {}

    static TypeMapping array(PgType array, TypeMapping element) {
        DataType item = element.type();
        boolean holdsJson = array.element() != null && array.element().kind() == PgType.Kind.JSON;
        return TypeMapping.of(DataType.array(item), array.isVector() ? "" : "{}", (text, type, out) -> {
                    List<PgArrays.Node> nodes =
                            PgArrays.parse(array, text).orElseThrow().items();
                    out.start(type, nodes.size());
                    for (PgArrays.Node node : nodes) {
                        out.element();
                        if (!(node instanceof PgArrays.Element value)) {
                            throw nested();
                        } else if (value.text() == null) {
                            writeNull(item, out);
                        } else {
                            element.fromText().write(value.text(), item, out);
                        }
                    }
                    out.end(type);
                })
                .fromJson((json, type, out) -> {
                    if (!json.isArray()) {
                        throw new IllegalArgumentException();
                    }
                    List<JsonValue> values = json.elements();
                    out.start(type, values.size());
                    for (JsonValue value : values) {
                        out.element();
                        if (value.isArray() && !holdsJson && item.kind() != DataType.Kind.ARRAY) {
                            throw nested();
                        } else if (value.isNull()) {
                            writeNull(item, out);
                        } else {
                            element.fromJson().write(value, item, out);
                        }
                    }
                    out.end(type);
                });
    }

    private static void writeNull(DataType item, ValueWriter out) {
        if (!item.optional()) {
            throw new Unencodable("is an array with a NULL, which Debezium's schema for this type cannot hold");
        }
        out.writeNull(item);
    }

    private static Unencodable nested() {
        return new Unencodable("is an array of several dimensions, which Debezium's schema cannot hold");
    }
}
