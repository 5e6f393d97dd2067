package dev.relay.sink.sql;

import dev.relay.documents.Dialect;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Rows in COPY's text format, spelled as PostgreSQL itself would, so that a row which it holds can be recognised. */
final class CopyText {
    private static final String ESCAPED = "\\\b\t\n\013\f\r";
    private static final String LETTERS = "\\btnvfr";

    private CopyText() {}

    static void appendLine(@Nullable BsonValue[] row, StringBuilder out) {
        for (BsonValue value : row) {
            if (value == null) {
                out.append("\\N");
            } else {
                append(value, out);
            }
            out.append('\t');
        }
        out.setCharAt(out.length() - 1, '\n');
    }

    /** Still escaped. The line must have a second value. */
    static String firstValue(String line) {
        return line.substring(0, line.indexOf('\t'));
    }

    private static void append(BsonValue value, StringBuilder out) {
        switch (value.getBsonType()) {
            case BOOLEAN -> out.append(value.asBoolean().getValue() ? 't' : 'f');
            case BINARY -> out.append("\\\\x").append(Dialect.plain(value));
            case DATE_TIME -> appendMoment(Dialect.plain(value), out);
            default -> appendEscaped(Dialect.plain(value), out);
        }
    }

    /** Without the fraction's trailing zeros. */
    private static void appendMoment(String utc, StringBuilder out) {
        int end = utc.length();
        while (utc.charAt(end - 1) == '0') {
            end--;
        }
        out.append(utc, 0, utc.charAt(end - 1) == '.' ? end - 1 : end).append("+00");
    }

    private static void appendEscaped(String text, StringBuilder out) {
        int from = 0;
        for (int at = 0; at < text.length(); at++) {
            char next = text.charAt(at);
            if (next == '\\' || (next >= '\b' && next <= '\r')) {
                out.append(text, from, at).append('\\').append(LETTERS.charAt(ESCAPED.indexOf(next)));
                from = at + 1;
            }
        }
        out.append(from == 0 ? text : text.substring(from));
    }
}
