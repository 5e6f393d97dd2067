package dev.relay.encoding.typed;

import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Kind;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.typed.ValueMapping.Misfit;
import dev.relay.event.EnrichedField;
import dev.relay.postgres.Moments;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The type that each of PostgreSQL's has in a message. All are optional, so that adding or dropping a column or a NOT
 * NULL leaves schemas compatible in both directions.
 *
 * @param instants how a {@code timestamptz} is written
 * @param forKeys a type then stays the same through every DDL that keeps a row's key
 */
record ValueMappings(LogicalType instants, boolean forKeys) {
    private static final long SMALLINT = 21;
    private static final long BIGINT = 20;
    private static final long REAL = 700;
    private static final long TIME = 1083;
    private static final int SECONDS_A_DAY = 86_400;
    private static final int UUID_LENGTH = 36;

    private static final ValueMapping TEXT =
            new ValueMapping(DataType.of(Kind.STRING), (type, value, out) -> value.writeText(type, out));

    /** The namespace is for the records that the value holds. */
    ValueMapping of(EnrichedField.Slot slot, String namespace) {
        return slot.type() == null ? objects(slot.fields(), slot.many(), namespace) : of(slot.type(), namespace);
    }

    ValueMapping of(PgType column, String namespace) {
        PgType.Shape shape = column.shape();
        if (shape != null) {
            Map<String, PgType> fields = new LinkedHashMap<>();
            shape.fields().forEach(field -> fields.put(field.name(), field.type()));
            return objects(fields, shape.many(), namespace);
        }
        return (column.element() == null ? scalar(column) : array(element(column.element(), namespace))).optional();
    }

    private ValueMapping objects(Map<String, PgType> fields, boolean many, String namespace) {
        Map<String, ValueMapping> members = new LinkedHashMap<>();
        fields.forEach((name, type) -> members.put(name, of(type, namespace + "." + name)));
        ValueMapping object = new StructMapping(namespace + ".Value", members).asValue();
        return many ? array(object).optional() : object.optional();
    }

    /** PostgreSQL lets any array have more dimensions, and a schema cannot. */
    private ValueMapping element(PgType element, String namespace) {
        ValueMapping mapping = of(element, namespace);
        if (element.kind() == PgType.Kind.JSON || element.kind() == PgType.Kind.ARRAY) {
            return mapping;
        }
        return new ValueMapping(mapping.type(), (type, value, out) -> {
            if (value.isArray()) {
                throw new Misfit("an array of several dimensions");
            }
            mapping.conversion().write(type, value, out);
        });
    }

    private static ValueMapping array(ValueMapping element) {
        return new ValueMapping(DataType.array(element.type()), (type, value, out) -> {
            require(value.isArray());
            List<JsonValue> elements = value.elements();
            out.start(type, elements.size());
            for (JsonValue each : elements) {
                out.element();
                element.write(each, out);
            }
            out.end(type);
        });
    }

    private ValueMapping scalar(PgType column) {
        return switch (column.kind()) {
            case INTEGER ->
                forKeys || column.oid() == BIGINT
                        ? integer(Kind.INT64, Long.MAX_VALUE)
                        : column.oid() == SMALLINT
                                ? integer(Kind.INT16, Short.MAX_VALUE)
                                : integer(Kind.INT32, Integer.MAX_VALUE);
            // Without a declared scale, only text holds every number exactly.
            case NUMERIC -> forKeys || column.scale().isEmpty() ? TEXT : decimal(column);
            case FLOAT ->
                column.oid() == REAL
                        ? new ValueMapping(
                                DataType.of(Kind.FLOAT32),
                                (type, value, out) -> out.writeFloat(type, Float.parseFloat(value.text())))
                        : new ValueMapping(
                                DataType.of(Kind.FLOAT64),
                                (type, value, out) -> out.writeDouble(type, Double.parseDouble(value.text())));
            case BOOLEAN ->
                new ValueMapping(DataType.of(Kind.BOOLEAN), (type, value, out) -> {
                    require(value.isTrue() || value.json()[value.from()] == 'f');
                    out.writeBoolean(type, value.isTrue());
                });
            case UUID ->
                new ValueMapping(LogicalType.UUID.type(), (type, value, out) -> {
                    require(value.to() - value.from() == UUID_LENGTH + 2);
                    value.writeText(type, out);
                });
            case JSON -> new ValueMapping(LogicalType.JSON.type(), (type, value, out) -> value.writeJson(type, out));
            case BYTEA ->
                new ValueMapping(
                        DataType.of(Kind.BYTES),
                        (type, value, out) -> out.writeBytes(type, PgText.bytes(value.text())));
            case DATE ->
                new ValueMapping(LogicalType.DATE.type(), (type, value, out) -> {
                    long seconds = moment(value, column).getEpochSecond();
                    out.writeLong(type, seconds / SECONDS_A_DAY);
                });
            case TIMESTAMP -> timestamp(LogicalType.LOCAL_TIMESTAMP, column);
            case TIMESTAMPTZ -> timestamp(instants, column);
            default -> column.oid() == TIME ? time() : TEXT;
        };
    }

    private static ValueMapping integer(Kind kind, long max) {
        return new ValueMapping(DataType.of(kind), (type, value, out) -> {
            long number = value.asLong();
            require(number <= max && number >= -max - 1);
            out.writeLong(type, number);
        });
    }

    /** PostgreSQL allows a scale below 0 or above the precision, and Avro does not. */
    private static ValueMapping decimal(PgType column) {
        int declared = column.scale().orElseThrow();
        int scale = Math.max(declared, 0);
        int precision = scale + Math.max(column.precision().orElseThrow() - declared, 0);
        DataType decimal = DataType.decimal(scale).with(LogicalType.PRECISION, Integer.toString(precision));
        return new ValueMapping(decimal, (type, value, out) -> {
            BigDecimal number = new BigDecimal(finite(value)).setScale(scale);
            require(number.precision() <= precision);
            out.writeBytes(type, number.unscaledValue().toByteArray());
        });
    }

    private static ValueMapping timestamp(LogicalType logical, PgType column) {
        return new ValueMapping(logical.type(), (type, value, out) -> {
            Instant moment = moment(value, column);
            if (type.kind() == Kind.STRING) {
                out.writeString(type, moment.toString());
            } else {
                long micros = Math.multiplyExact(moment.getEpochSecond(), 1_000_000);
                out.writeLong(type, Math.addExact(micros, moment.getNano() / 1000));
            }
        });
    }

    /** A log's value from before its column changed type may lack a time or a zone, and none is made up for it. */
    private static Instant moment(JsonValue value, PgType column) {
        String text = finite(value);
        Instant moment = Moments.parse(text);
        require(moment != null
                && text.contains("T") == (column.kind() != PgType.Kind.DATE)
                && text.contains("+") == (column.kind() == PgType.Kind.TIMESTAMPTZ));
        return requireNonNull(moment);
    }

    private static ValueMapping time() {
        return new ValueMapping(LogicalType.TIME.type(), (type, value, out) -> {
            try {
                out.writeLong(type, LocalTime.parse(value.text()).toNanoOfDay() / 1000);
            } catch (DateTimeException endOfDay) {
                throw new Misfit("a time that is not before 24:00");
            }
        });
    }

    private static String finite(JsonValue value) {
        String text = value.text();
        if (text.equals("NaN") || text.endsWith("nfinity")) {
            throw new Misfit(text.equals("NaN") ? "NaN" : "an infinity");
        }
        return text;
    }

    private static void require(boolean fits) {
        if (!fits) {
            throw new IllegalArgumentException();
        }
    }
}
