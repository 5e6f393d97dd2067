package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.RowJson;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A column's type in the sink, and the way between PostgreSQL's text of a value and the sink's. A MySQL column that has
 * become text keeps its form, so the values from before and after that change are spelled alike.
 *
 * @param cast on PostgreSQL, the type without its modifier. A cast with one would cut a value that is too long.
 * @param length the most characters of a MySQL column of text, or hex digits of one of bytes; 0 for any other type
 */
record ColumnStorage(String declaration, ValueForm form, String cast, int length, int precision, int scale) {
    static final int UNLIMITED = Integer.MAX_VALUE;

    /** JSON spells 1e300 with all its zeros. Beyond this length a double gets its exponent back. */
    private static final int SHORT_DOUBLE = 24;

    private static final String DAY = "\\d{4}-\\d\\d-\\d\\d";
    private static final Pattern DATE = Pattern.compile(DAY);
    private static final Pattern MOMENT =
            Pattern.compile("(?:(" + DAY + ")[T ])?(\\d\\d:\\d\\d:\\d\\d)(?:\\.(\\d{1,6}))?(?:\\+00(?::00)?)?");
    private static final Pattern WHOLE = Pattern.compile("-?\\d{1,65}");
    private static final Pattern FIXED = Pattern.compile("-?\\d{1,65}(?:\\.\\d{1,1000})?");
    private static final Pattern FLOATING = Pattern.compile("-?\\d{1,400}(?:\\.\\d{1,400})?(?:[eE][+-]?\\d{1,3})?");
    private static final Pattern ZEROS = Pattern.compile("\\.?0+$");

    static ColumnStorage postgres(String declaration, String cast) {
        return new ColumnStorage(declaration, ValueForm.POSTGRES, cast, 0, 0, 0);
    }

    static ColumnStorage typed(String declaration, ValueForm form) {
        return new ColumnStorage(declaration, form, "", 0, 0, 0);
    }

    /** The same values, in a column of text or bytes. */
    ColumnStorage asText(String otherDeclaration, int otherLength) {
        return new ColumnStorage(otherDeclaration, form, cast, otherLength, precision, scale);
    }

    /** What no column of this form's own type can hold stays as PostgreSQL spells it. */
    String encode(PgType type, String input) {
        return switch (form) {
            case POSTGRES, INTEGER, DATE -> input;
            case TEXT -> PgText.canonical(type, input);
            case JSON, BINARY_JSON -> type.element() == null ? input : JsonTexts.of(type, input);
            case DECIMAL -> FIXED.matcher(input).matches() ? scaled(input) : input;
            case DOUBLE ->
                input.length() > SHORT_DOUBLE && FLOATING.matcher(input).matches()
                        ? new BigDecimal(input).stripTrailingZeros().toString()
                        : input;
            case BOOLEAN ->
                switch (input) {
                    case "t", "true" -> "1";
                    case "f", "false" -> "0";
                    default -> input;
                };
            case DATETIME, TIME -> moment(PgText.canonical(type, input));
            case BYTES -> HexFormat.of().formatHex(PgText.bytes(input));
        };
    }

    private String scaled(String number) {
        BigDecimal value = new BigDecimal(number);
        return value.scale() <= scale || value.stripTrailingZeros().scale() <= scale
                ? value.setScale(scale).toPlainString()
                : number;
    }

    private static String moment(String text) {
        Matcher parts = MOMENT.matcher(text);
        if (!parts.matches()) {
            return text.replaceFirst("(?<=\\d)T(?=\\d)", " ").replace("+00:00", "+00");
        }
        String fraction = Objects.toString(parts.group(3), "");
        return (parts.group(1) == null ? "" : parts.group(1) + " ") + parts.group(2) + "." + fraction
                + "0".repeat(6 - fraction.length());
    }

    /** PostgreSQL's text of a value that the sink holds. */
    String decode(PgType type, String value) {
        return switch (form) {
            case POSTGRES, TEXT, INTEGER, DECIMAL, DATE -> value;
            case DOUBLE -> FLOATING.matcher(value).matches() ? new BigDecimal(value).toPlainString() : value;
            case JSON, BINARY_JSON ->
                type.element() == null ? value : String.valueOf(RowJson.input(type, value.getBytes(UTF_8)));
            case BOOLEAN -> value.equals("0") ? "f" : value.equals("1") ? "t" : value;
            case DATETIME, TIME ->
                value.indexOf('.') > 0 && MOMENT.matcher(value).matches()
                        ? ZEROS.matcher(value).replaceFirst("") + (type.kind() == PgType.Kind.TIMESTAMPTZ ? "+00" : "")
                        : value;
            case BYTES -> "\\x" + value;
        };
    }

    /** Whether the column holds an encoded value without loss. PostgreSQL is left to say so itself. */
    boolean holds(String value) {
        if (length > 0) {
            return value.length() <= length || value.codePointCount(0, value.length()) <= length;
        }
        return switch (form) {
            case POSTGRES, TEXT, BYTES -> true;
            case JSON, BINARY_JSON -> JsonTexts.fitsMySql(value, form == ValueForm.BINARY_JSON);
            case INTEGER, BOOLEAN -> WHOLE.matcher(value).matches();
            case DECIMAL -> FIXED.matcher(value).matches() && hasRoomFor(new BigDecimal(value));
            case DOUBLE -> FLOATING.matcher(value).matches();
            case DATE -> DATE.matcher(value).matches();
            case DATETIME, TIME -> MOMENT.matcher(value).matches();
        };
    }

    private boolean hasRoomFor(BigDecimal number) {
        return number.scale() <= scale && number.precision() - number.scale() <= precision - scale;
    }

    /** Whether two of the sink's texts are one value. */
    boolean isSame(PgType type, String one, String other) {
        if (one.equals(other)) {
            return true;
        }
        return switch (form) {
            case POSTGRES ->
                type.kind() == PgType.Kind.JSON
                        ? JsonTexts.areEqual(one, other)
                        : JsonTexts.of(type, one).equals(JsonTexts.of(type, other));
            case JSON, BINARY_JSON -> JsonTexts.areEqual(one, other);
            // MySQL drops the sign of a zero.
            case DOUBLE ->
                FLOATING.matcher(one).matches()
                        && FLOATING.matcher(other).matches()
                        && Double.parseDouble(one) == Double.parseDouble(other);
            default -> false;
        };
    }
}
