package dev.relay.encoding.typed;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.ValueWriter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes a JSON object, such as a row, as a struct. A member that the object lacks is null. */
final class StructMapping {
    private final DataType type;
    private final List<String> names;
    private final List<ValueMapping> values;
    private final JsonMembers members;

    StructMapping(String name, Map<String, ValueMapping> fields) {
        this.names = List.copyOf(fields.keySet());
        this.values = List.copyOf(fields.values());
        this.members = new JsonMembers(names);
        this.type = DataType.struct(
                name,
                fields.entrySet().stream()
                        .map(field -> new DataType.Field(
                                field.getKey(), field.getValue().type()))
                        .toList());
    }

    DataType type() {
        return type;
    }

    int indexOf(String name) {
        return names.indexOf(name);
    }

    @Nullable
    JsonValue[] find(byte[] object) {
        return members.find(JsonValue.of(object));
    }

    /** {@code as} is its type, optional or not. */
    void write(DataType as, @Nullable JsonValue[] found, ValueWriter out) {
        out.start(as, found.length);
        for (int index = 0; index < found.length; index++) {
            out.field(type.fields().get(index));
            values.get(index).writeColumn(names.get(index), found[index], out);
        }
        out.end(as);
    }

    ValueMapping asValue() {
        return new ValueMapping(type, (as, object, out) -> write(as, members.find(object), out));
    }
}
