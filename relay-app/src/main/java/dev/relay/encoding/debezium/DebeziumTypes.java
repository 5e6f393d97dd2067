package dev.relay.encoding.debezium;

import static dev.relay.encoding.debezium.TypeMapping.logical;
import static dev.relay.encoding.debezium.TypeMapping.string;
import static dev.relay.encoding.model.DataType.Kind.BOOLEAN;
import static dev.relay.encoding.model.DataType.Kind.BYTES;
import static dev.relay.encoding.model.DataType.Kind.INT16;
import static dev.relay.encoding.model.DataType.Kind.INT32;
import static dev.relay.encoding.model.DataType.Kind.INT64;
import static dev.relay.encoding.model.DataType.Kind.STRING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValue;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.util.Base64;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Debezium's mapping of each PostgreSQL type, under some settings. */
final class DebeziumTypes {
    static final TypeMapping TEXT = string(DataType.of(STRING));

    private static final TypeMapping BOOL = TypeMapping.of(
                    DataType.of(BOOLEAN), "f", (text, type, out) -> out.writeBoolean(type, text.startsWith("t")))
            .fromJson((value, type, out) -> out.writeBoolean(type, value.isTrue()));

    private static final long FIRST_USER_OID = 16_384;

    /** Debezium has no type for arrays of these: name, xml, point, money, interval, bit and varbit. */
    private static final Set<Long> NOT_IN_ARRAYS = Set.of(19L, 142L, 600L, 790L, 1186L, 1560L, 1562L);

    /** Of arrays of other types that are not built in, such as enums and domains, the elements are required. */
    private static final Set<String> OPTIONAL_IN_ARRAYS = Set.of("geometry", "geography", "citext", "hstore", "ltree");

    private static final long TSVECTOR = 3614;

    private final DebeziumSettings settings;
    private final NumberMappings numbers;
    private final TimeMappings times;

    DebeziumTypes(DebeziumSettings settings) {
        this.settings = settings;
        this.numbers = new NumberMappings(settings.choice("decimal.handling.mode"));
        this.times = new TimeMappings(settings.choice("time.precision.mode"));
    }

    /** Null for a type that Debezium leaves out. */
    @Nullable
    TypeMapping of(PgType type) {
        PgType element = type.element();
        if (element == null) {
            TypeMapping known = type.oid() < FIRST_USER_OID ? builtIn(type) : added(type);
            return known == null && settings.includesUnknownTypes() ? binary(text -> text.getBytes(UTF_8)) : known;
        }
        boolean isBuiltIn = type.oid() < FIRST_USER_OID;
        // Debezium leaves these out even if it is told to include unknown types, and then nothing could send them.
        TypeMapping item = isBuiltIn && NOT_IN_ARRAYS.contains(element.oid()) && !settings.includesUnknownTypes()
                ? null
                : of(element);
        if (item == null) {
            return null;
        }
        boolean optional = isBuiltIn ? element.oid() != TSVECTOR : OPTIONAL_IN_ARRAYS.contains(element.catalogName());
        return ArrayMappings.array(type, item.optional(optional || item.type().optional()));
    }

    private @Nullable TypeMapping builtIn(PgType type) {
        return switch ((int) type.oid()) {
            case 16 -> BOOL;
            case 21 -> NumberMappings.integer(INT16);
            case 23 -> NumberMappings.integer(INT32);
            case 20 -> NumberMappings.integer(INT64);
            // The JSON of an oid is a string.
            case 26 ->
                NumberMappings.integer(INT64)
                        .fromJson((value, as, out) -> out.writeLong(as, Long.parseLong(value.text())));
            case 700 -> NumberMappings.FLOAT;
            case 701 -> NumberMappings.DOUBLE;
            case 1700 -> numbers.numeric(type);
            case 790 -> numbers.money();
            // Characters, network addresses and ranges.
            case 18, 19, 25, 1042, 1043, 650, 774, 829, 869, 3904, 3906, 3908, 3910, 3912, 3926 -> TEXT;
            case 114, 3802 -> string(logical(STRING, "data.Json")).fromJson(JsonValue::writeJson);
            case 142 -> string(logical(STRING, "data.Xml"));
            case 2950 -> string(logical(STRING, "data.Uuid"));
            case 3614 -> string(logical(STRING, "data.Tsvector"));
            case 17 -> binary(PgText::bytes);
            case 1560, 1562 -> bits(type.length().orElse(Integer.MAX_VALUE));
            case 1082 -> times.date();
            case 1083 -> times.time(type);
            case 1114 -> times.timestamp(type);
            case 1184 -> TimeMappings.timestampWithZone(type);
            case 1266 -> TimeMappings.timeWithZone();
            case 1186 -> TimeMappings.interval(settings.choice("interval.handling.mode"));
            case 600 -> GeometryMappings.POINT;
            case 601 -> GeometryMappings.SEGMENT;
            case 602 -> GeometryMappings.PATH;
            case 603 -> GeometryMappings.BOX;
            case 604 -> GeometryMappings.POLYGON;
            case 628 -> GeometryMappings.LINE;
            case 718 -> GeometryMappings.CIRCLE;
            default -> null;
        };
    }

    private @Nullable TypeMapping added(PgType type) {
        if (type.category() == 'E') {
            return string(logical(STRING, "data.Enum").with("allowed", String.join(",", type.labels())));
        }
        return switch (type.catalogName()) {
            case "citext", "isbn" -> TEXT;
            case "ltree" -> string(logical(STRING, "data.Ltree"));
            case "hstore" -> Hstores.mapping(settings.choice("hstore.handling.mode"));
            case "geometry" -> GeometryMappings.GEOMETRY;
            case "geography" -> GeometryMappings.GEOGRAPHY;
            case "vector" -> VectorMappings.dense("DoubleVector", NumberMappings.DOUBLE);
            case "halfvec" -> VectorMappings.dense("FloatVector", NumberMappings.FLOAT);
            case "sparsevec" -> VectorMappings.SPARSE;
            // A change that format 1 queued does not name its types, so their text is all that can be sent.
            case "" -> TEXT;
            default -> null;
        };
    }

    private TypeMapping binary(Function<String, byte[]> bytes) {
        String mode = settings.choice("binary.handling.mode");
        if (mode.equals("bytes")) {
            return TypeMapping.of(DataType.of(BYTES), "", (text, type, out) -> out.writeBytes(type, bytes.apply(text)));
        }
        Function<byte[], String> spelling = switch (mode) {
            case "hex" -> HexFormat.of()::formatHex;
            case "base64" -> Base64.getEncoder()::encodeToString;
            default -> Base64.getUrlEncoder()::encodeToString;
        };
        return TypeMapping.of(
                DataType.of(STRING), "", (text, type, out) -> out.writeString(type, spelling.apply(bytes.apply(text))));
    }

    /** One bit is a boolean. More are a number in little-endian bytes, with no zeros at its end. */
    private static TypeMapping bits(int length) {
        if (length == 1) {
            return TypeMapping.of(
                    DataType.of(BOOLEAN), "0", (text, type, out) -> out.writeBoolean(type, text.equals("1")));
        }
        DataType bits = logical(BYTES, "data.Bits").with("length", Integer.toString(length));
        return TypeMapping.of(bits, "", (text, type, out) -> {
            BitSet set = new BitSet(text.length());
            for (int bit = 0; bit < text.length(); bit++) {
                set.set(bit, text.charAt(text.length() - 1 - bit) == '1');
            }
            out.writeBytes(type, set.toByteArray());
        });
    }
}
