package dev.relay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns a value's text into the JSON that {@code to_jsonb} gives under {@code TimeZone=UTC}. Text that does not fit
 * the type becomes a string: it was staged before the column's type changed.
 */
public final class PgJson {
    private static final Pattern NUMBER = Pattern.compile("-?(?:0|[1-9]\\d*)(?:\\.\\d+)?(e[+-]\\d{1,3})?");
    private static final Pattern NEGATIVE_ZERO = Pattern.compile("-0[,}]");

    // PostgreSQL has accepted these documents, so no limit of Jackson's may turn one away.
    public static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(Integer.MAX_VALUE)
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxStringLength(Integer.MAX_VALUE)
                    .maxNameLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private static final long JSONB = 3802;

    private PgJson() {}

    public static void write(PgType type, byte[] utf8, int from, int to, JsonBuffer out) {
        switch (type.kind()) {
            case TEXT, UUID, DATE -> out.appendString(utf8, from, to);
            case JSON -> {
                if (isJson(utf8, from, to)) {
                    out.appendOnOneLine(utf8, from, to);
                } else {
                    out.appendString(utf8, from, to);
                }
            }
            case INTEGER, NUMERIC, FLOAT -> {
                if (isPositiveInteger(utf8, from, to)) {
                    out.append(utf8, from, to);
                } else {
                    number(new String(utf8, from, to - from, UTF_8), out);
                }
            }
            case BOOLEAN -> bool(new String(utf8, from, to - from, UTF_8), out);
            case TIMESTAMP, TIMESTAMPTZ -> out.appendString(iso(canonical(type, utf8, from, to)));
            case TIMESTAMPTZ_RANGE, BYTEA -> out.appendString(canonical(type, utf8, from, to));
            case ARRAY ->
                PgArrays.parse(type, new String(utf8, from, to - from, UTF_8))
                        .ifPresentOrElse(
                                items -> array(requireNonNull(type.element()), items, out),
                                () -> out.appendString(utf8, from, to));
        }
    }

    /** For text that is sure to be of the type, as when both come from the stream. */
    public static void writeTrusted(PgType type, byte[] utf8, int from, int to, JsonBuffer out) {
        if (type.oid() == JSONB) {
            // The server writes it on one line.
            out.append(utf8, from, to);
        } else if (type.kind() == PgType.Kind.JSON) {
            out.appendOnOneLine(utf8, from, to);
        } else {
            write(type, utf8, from, to, out);
        }
    }

    /**
     * Whether a value's JSON says less than its text. In JSON, a document that is {@code null} looks like a NULL, and
     * there are no line breaks around a document's tokens, no negative zero and no bounds of an array.
     */
    public static boolean loses(PgType type, byte[] utf8, int from, int to) {
        return switch (type.kind()) {
            case JSON ->
                utf8[from] == 'n'
                        || (type.oid() != JSONB
                                && (utf8[from] == ' ' || utf8[to - 1] == ' ' || hasControl(utf8, from, to)));
            case FLOAT -> to - from == 2 && utf8[from] == '-' && utf8[from + 1] == '0';
            case ARRAY -> {
                PgType.Kind element = requireNonNull(type.element()).kind();
                yield (from < to && utf8[from] == '[')
                        || element == PgType.Kind.JSON
                        || (element == PgType.Kind.FLOAT
                                && NEGATIVE_ZERO
                                        .matcher(new String(utf8, from, to - from, UTF_8))
                                        .find());
            }
            default -> false;
        };
    }

    private static boolean hasControl(byte[] utf8, int from, int to) {
        for (int at = from; at < to; at++) {
            if ((utf8[at] & 0xE0) == 0) {
                return true;
            }
        }
        return false;
    }

    private static String canonical(PgType type, byte[] utf8, int from, int to) {
        return PgText.canonical(type, new String(utf8, from, to - from, UTF_8));
    }

    public static boolean isJson(byte[] utf8, int from, int to) {
        try (JsonParser parser = FACTORY.createParser(utf8, from, to - from)) {
            return parser.nextToken() != null && parser.skipChildren().nextToken() == null;
        } catch (IOException malformed) {
            return false;
        }
    }

    private static boolean isPositiveInteger(byte[] utf8, int from, int to) {
        for (int at = from; at < to; at++) {
            if (utf8[at] < '0' || utf8[at] > '9') {
                return false;
            }
        }
        return from < to && utf8[from] != '0';
    }

    /** NaN and the infinities are strings. Floats lose their exponent and the sign of zero, as they do in a numeric. */
    private static void number(String text, JsonBuffer out) {
        Matcher number = NUMBER.matcher(text);
        if (!number.matches()) {
            out.appendString(text);
        } else if (number.group(1) != null || text.equals("-0")) {
            out.append(new BigDecimal(text).toPlainString());
        } else {
            out.append(text);
        }
    }

    private static void bool(String text, JsonBuffer out) {
        switch (text) {
            case "t", "true" -> out.append("true");
            case "f", "false" -> out.append("false");
            default -> out.appendString(text);
        }
    }

    /** {@code 2024-05-01 12:00:00+00} becomes {@code 2024-05-01T12:00:00+00:00}. */
    private static String iso(String stamp) {
        int space = stamp.indexOf(' ');
        if (space < 0 || stamp.indexOf(':') != space + 3) {
            return stamp;
        }
        return stamp.substring(0, space) + 'T' + stamp.substring(space + 1).replace("+00", "+00:00");
    }

    private static void array(PgType element, PgArrays.Node node, JsonBuffer out) {
        if (node instanceof PgArrays.Items array) {
            out.append('[');
            for (int index = 0; index < array.items().size(); index++) {
                if (index > 0) {
                    out.append(',');
                }
                array(element, array.items().get(index), out);
            }
            out.append(']');
        } else if (node instanceof PgArrays.Element item && item.text() != null) {
            byte[] utf8 = item.text().getBytes(UTF_8);
            write(element, utf8, 0, utf8.length, out);
        } else {
            out.append("null");
        }
    }
}
