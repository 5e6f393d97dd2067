package dev.relay.encoding.debezium;

import static dev.relay.encoding.model.DataType.Kind.BYTES;
import static dev.relay.encoding.model.DataType.Kind.FLOAT32;
import static dev.relay.encoding.model.DataType.Kind.FLOAT64;
import static dev.relay.encoding.model.DataType.Kind.INT32;
import static dev.relay.encoding.model.DataType.Kind.STRING;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Map;

/** Integers, floats, and what {@code decimal.handling.mode} makes of numerics and money. */
record NumberMappings(String mode) {
    static final TypeMapping FLOAT = TypeMapping.of(
            DataType.of(FLOAT32), "0", (text, type, out) -> out.writeFloat(type, Float.parseFloat(text)));
    static final TypeMapping DOUBLE = TypeMapping.of(
            DataType.of(FLOAT64), "0", (text, type, out) -> out.writeDouble(type, Double.parseDouble(text)));

    private static final int MONEY_SCALE = 2;
    private static final Map<String, String> SPECIAL =
            Map.of("NaN", "NAN", "Infinity", "POSITIVE_INFINITY", "-Infinity", "NEGATIVE_INFINITY");

    private static final DataType.Field SCALE = new DataType.Field("scale", DataType.of(INT32));
    private static final DataType.Field UNSCALED = new DataType.Field("value", DataType.of(BYTES));
    private static final DataType VARIABLE_SCALE = DataType.struct("", List.of(SCALE, UNSCALED))
            .named("io.debezium.data.VariableScaleDecimal", 1)
            .withDoc("Variable scaled decimal");

    static TypeMapping integer(DataType.Kind kind) {
        return TypeMapping.of(DataType.of(kind), "0", (text, type, out) -> out.writeLong(type, Long.parseLong(text)))
                .fromJson((value, type, out) -> out.writeLong(type, value.asLong()));
    }

    TypeMapping numeric(PgType numeric) {
        int scale = numeric.scale().orElse(0);
        boolean isVariable = numeric.scale().isEmpty();
        return switch (mode) {
            case "double" -> DOUBLE;
            case "string" ->
                TypeMapping.of(DataType.of(STRING), "0", (text, type, out) -> {
                    String special = SPECIAL.get(text);
                    out.writeString(
                            type,
                            special != null
                                    ? special
                                    : (isVariable ? finite(text) : scaled(finite(text), scale)).toPlainString());
                });
            default ->
                isVariable
                        ? TypeMapping.of(VARIABLE_SCALE, "0", NumberMappings::writeWithScale)
                        : TypeMapping.of(
                                DataType.decimal(scale)
                                        .with(
                                                "connect.decimal.precision",
                                                Integer.toString(
                                                        numeric.precision().orElseThrow())),
                                "0",
                                (text, type, out) -> out.writeBytes(type, unscaled(finite(text), scale)));
        };
    }

    TypeMapping money() {
        return switch (mode) {
            case "double" ->
                TypeMapping.of(
                        DataType.of(FLOAT64),
                        "0",
                        (text, type, out) -> out.writeDouble(type, amount(text).doubleValue()));
            case "string" ->
                TypeMapping.of(
                        DataType.of(STRING),
                        "0.00",
                        (text, type, out) -> out.writeString(type, amount(text).toPlainString()));
            default ->
                TypeMapping.of(
                        DataType.decimal(MONEY_SCALE),
                        "0",
                        (text, type, out) -> out.writeBytes(type, unscaled(amount(text), MONEY_SCALE)));
        };
    }

    /** Money is written by the server's locale, as {@code -$1,234.50} or {@code 1.234,50 €}. Three digits are a group. */
    static BigDecimal amount(String text) {
        String number = text.replaceAll("^\\D+|\\D+$", "");
        String fraction = number.replaceFirst("^.*\\D|^\\d+$", "");
        boolean isGroup = fraction.length() == 3 && !number.matches(".*,\\d+\\.\\d+|.*\\.\\d+,\\d+|\\d+\\.\\d+");
        BigDecimal amount = new BigDecimal(number.replaceAll("\\D", "")).movePointLeft(isGroup ? 0 : fraction.length());
        return text.contains("-") || text.contains("(") ? amount.negate() : amount;
    }

    private static BigDecimal finite(String text) {
        if (SPECIAL.containsKey(text)) {
            throw new Unencodable(
                    "is NaN or infinite, which a decimal cannot hold. Set decimal.handling.mode to string");
        }
        return new BigDecimal(text);
    }

    /** A row that was queued before its column's scale was cut is rounded as the column was. */
    private static BigDecimal scaled(BigDecimal value, int scale) {
        return value.setScale(scale, RoundingMode.HALF_UP);
    }

    private static byte[] unscaled(BigDecimal value, int scale) {
        return scaled(value, scale).unscaledValue().toByteArray();
    }

    private static void writeWithScale(String text, DataType type, ValueWriter out) {
        BigDecimal value = finite(withoutTrailingZeros(text));
        out.start(type, 2);
        out.field(SCALE);
        out.writeLong(SCALE.type(), value.scale());
        out.field(UNSCALED);
        out.writeBytes(UNSCALED.type(), value.unscaledValue().toByteArray());
        out.end(type);
    }

    /** BigDecimal's own way divides once for each zero, and a numeric may have 16,383 of them. */
    private static String withoutTrailingZeros(String text) {
        int point = text.indexOf('.');
        int end = text.length();
        while (point >= 0 && text.charAt(end - 1) == '0') {
            end--;
        }
        return text.substring(0, end);
    }
}
