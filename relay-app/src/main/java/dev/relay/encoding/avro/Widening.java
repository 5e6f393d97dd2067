package dev.relay.encoding.avro;

import dev.relay.encoding.model.DataType;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.Schema;

/**
 * Makes a type able to read what a subject's latest schema wrote, without giving up any field or value. That is needed
 * after SET NOT NULL or a new required column, and when one worker sends the events from before a DDL after another has
 * sent those from after it.
 */
final class Widening {
    private Widening() {}

    static DataType toRead(DataType own, Schema latest) {
        Schema other = AvroType.withoutNull(latest);
        DataType.Kind kind = own.kind();
        if (other.getType() == Schema.Type.LONG && (kind == DataType.Kind.INT16 || kind == DataType.Kind.INT32)) {
            // A date is an int and a timestamp a long, and one is no wider form of the other.
            kind = own.name() == null && other.getProp("logicalType") == null ? DataType.Kind.INT64 : kind;
        } else if (other.getType() == Schema.Type.DOUBLE && kind == DataType.Kind.FLOAT32) {
            kind = DataType.Kind.FLOAT64;
        }
        DataType element = own.element();
        if (element != null && other.getType() == Schema.Type.ARRAY) {
            element = toRead(element, other.getElementType());
        }
        return new DataType(
                kind,
                own.optional() || latest.isNullable(),
                own.name(),
                own.version(),
                own.doc(),
                own.parameters(),
                own.defaultValue(),
                other.getType() == Schema.Type.RECORD ? fields(own, other) : own.fields(),
                element);
    }

    private static List<DataType.Field> fields(DataType own, Schema record) {
        List<DataType.Field> fields = new ArrayList<>();
        for (DataType.Field field : own.fields()) {
            DataType type = field.type();
            fields.add(new DataType.Field(
                    field.name(),
                    record.getFields().stream()
                            .filter(other -> AvroType.originalName(other).equals(field.name()))
                            .findAny()
                            .map(other -> toRead(type, other.schema()))
                            .orElse(type.defaultValue() == null ? type.optional(true) : type)));
        }
        return fields;
    }
}
