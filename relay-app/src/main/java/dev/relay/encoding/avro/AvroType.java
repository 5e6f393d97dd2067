package dev.relay.encoding.avro;

import static java.util.Objects.requireNonNullElse;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Kind;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;

/**
 * An Avro schema, compiled for writing and reading.
 *
 * @param nullBranch where null is in its union, or {@link #REQUIRED}
 * @param children a record's fields, or the one type of an array's or a map's values
 */
record AvroType(Schema schema, DataType plain, int nullBranch, List<AvroType> children) {
    static final int REQUIRED = -1;

    /** Above what Relay writes. It stops a schema of someone else's that holds itself, or doubles at each level. */
    private static final int MAX_PARTS = 100_000;

    private static final int MAX_DEPTH = 200;

    /** Throws {@link AvroRuntimeException} for a schema that Relay never writes, such as one with an enum. */
    static AvroType of(Schema schema) {
        return of(schema, 0, new int[] {MAX_PARTS});
    }

    private static AvroType of(Schema declared, int depth, int[] partsLeft) {
        if (depth > MAX_DEPTH || partsLeft[0]-- == 0) {
            throw new AvroRuntimeException("too large");
        }
        Schema schema = withoutNull(declared);
        List<AvroType> children = new ArrayList<>();
        DataType plain = switch (schema.getType()) {
            case BOOLEAN -> DataType.of(Kind.BOOLEAN);
            case INT, LONG -> DataType.of(Kind.INT64);
            case FLOAT -> DataType.of(Kind.FLOAT32);
            case DOUBLE -> DataType.of(Kind.FLOAT64);
            case STRING -> DataType.of(Kind.STRING);
            case BYTES -> DataType.of(Kind.BYTES);
            case ARRAY -> {
                children.add(of(schema.getElementType(), depth + 1, partsLeft));
                yield DataType.array(children.get(0).plain);
            }
            case MAP -> {
                children.add(of(schema.getValueType(), depth + 1, partsLeft));
                yield DataType.map(children.get(0).plain);
            }
            case RECORD -> {
                schema.getFields().forEach(field -> children.add(of(field.schema(), depth + 1, partsLeft)));
                yield DataType.struct(
                        schema.getFullName(),
                        schema.getFields().stream()
                                .map(field -> new DataType.Field(originalName(field), children.get(field.pos()).plain))
                                .toList());
            }
            default -> throw new AvroRuntimeException("not one of Relay's");
        };
        int nullBranch = declared.isUnion() ? declared.getIndexNamed("null") : REQUIRED;
        return new AvroType(schema, plain, nullBranch, List.copyOf(children));
    }

    static String originalName(Schema.Field field) {
        return requireNonNullElse(field.getProp(AvroSchemas.ORIGINAL_NAME), field.name());
    }

    /** The other branch of a union with null. Any other schema stays as it is. */
    static Schema withoutNull(Schema schema) {
        return schema.isUnion() && schema.isNullable() && schema.getTypes().size() == 2
                ? schema.getTypes().get(1 - schema.getIndexNamed("null"))
                : schema;
    }
}
