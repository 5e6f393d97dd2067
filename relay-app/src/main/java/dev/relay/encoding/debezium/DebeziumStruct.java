package dev.relay.encoding.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.EnrichedField;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A JSON object as a struct: a row, a key or an enrichment. */
final class DebeziumStruct {
    private static final byte[] UNAVAILABLE = "__debezium_unavailable_value".getBytes(UTF_8);

    /**
     * A member of the object.
     *
     * @param mapping null if Debezium has no type for it, so that only a NULL can be left out without loss
     * @param required it is never null, even where its type is optional, as a geometry's always is
     */
    record Member(String name, @Nullable TypeMapping mapping, boolean required) {}

    private final Member[] members;
    private final DataType.@Nullable Field[] fields;
    private final JsonMembers finder;
    private final DataType type;

    DebeziumStruct(String name, List<Member> members, UnaryOperator<String> fieldNames) {
        this.members = members.toArray(Member[]::new);
        this.finder = new JsonMembers(members.stream().map(Member::name).toList());
        this.fields = new DataType.Field[members.size()];
        List<DataType.Field> present = new ArrayList<>();
        for (int index = 0; index < fields.length; index++) {
            TypeMapping mapping = members.get(index).mapping();
            if (mapping != null) {
                DataType.Field field =
                        new DataType.Field(fieldNames.apply(members.get(index).name()), mapping.type());
                fields[index] = field;
                present.add(field);
            }
        }
        this.type = DataType.struct(name, present);
    }

    DataType type() {
        return type;
    }

    void write(JsonValue object, DataType as, ValueWriter out) {
        write(object, Map.of(), List.of(), List.of(), as, out);
    }

    /**
     * @param exactTexts take the place of the object's values
     * @param added are the values of members that the object lacks
     * @param unavailable the members whose values PostgreSQL did not resend, and no longer has
     */
    void write(
            JsonValue object,
            Map<String, String> exactTexts,
            List<EnrichedField> added,
            List<String> unavailable,
            DataType as,
            ValueWriter out) {
        @Nullable JsonValue[] values = finder.find(object);
        out.start(as, as.fields().size());
        for (int index = 0; index < members.length; index++) {
            String name = members[index].name();
            TypeMapping mapping = members[index].mapping();
            DataType.Field field = fields[index];
            JsonValue value = values[index] == null ? find(name, added) : values[index];
            String exact = exactTexts.isEmpty() ? null : exactTexts.get(name);
            try {
                if (mapping == null || field == null) {
                    requireNull(value);
                    continue;
                }
                out.field(field);
                if (exact != null) {
                    mapping.fromText().write(exact, field.type(), out);
                } else if (value != null && !value.isNull()) {
                    mapping.fromJson().write(value, field.type(), out);
                } else {
                    writeMissing(mapping, members[index].required(), unavailable.contains(name), out);
                }
            } catch (Unencodable unfit) {
                throw new Unencodable("the column " + name + " " + unfit.reason());
            } catch (IllegalArgumentException
                    | DateTimeException
                    | IndexOutOfBoundsException
                    | NoSuchElementException unfit) {
                throw new Unencodable("the column " + name + " has a value that is not of its type");
            }
        }
        out.end(as);
    }

    private static @Nullable JsonValue find(String name, List<EnrichedField> added) {
        for (EnrichedField field : added) {
            if (field.slot().name().equals(name)) {
                return JsonValue.of(field.json());
            }
        }
        return null;
    }

    private static void requireNull(@Nullable JsonValue value) {
        if (value != null && !value.isNull()) {
            throw new Unencodable("is of a type that Debezium leaves out. " + DebeziumFormat.UNKNOWN_TYPE_REMEDY);
        }
    }

    private static void writeMissing(TypeMapping mapping, boolean required, boolean isUnavailable, ValueWriter out) {
        DataType type = mapping.type();
        if (isUnavailable && type.kind() == DataType.Kind.STRING) {
            out.writeString(type, UNAVAILABLE, 0, UNAVAILABLE.length);
        } else if (isUnavailable && type.kind() == DataType.Kind.BYTES && type.name() == null) {
            out.writeBytes(type, UNAVAILABLE);
        } else if (!required) {
            out.writeNull(type);
        } else {
            mapping.zero().accept(type, out);
        }
    }
}
