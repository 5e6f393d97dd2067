package dev.relay.encoding.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * One value in a row's JSON, read where it lies. A parser for each row would cost more than the rest of encoding, and
 * this JSON needs no checking: Relay or PostgreSQL wrote it.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record JsonValue(byte[] json, int from, int to) {
    public static JsonValue of(byte[] json) {
        return new JsonValue(json, 0, json.length);
    }

    public boolean isNull() {
        return json[from] == 'n';
    }

    public boolean isString() {
        return json[from] == '"';
    }

    public boolean isArray() {
        return json[from] == '[';
    }

    public boolean isTrue() {
        return json[from] == 't';
    }

    /** Throws {@link NumberFormatException} unless it is an integer. */
    public long asLong() {
        if (to - from > 18 || json[from] == '-') {
            return Long.parseLong(text());
        }
        long value = 0;
        for (int at = from; at < to; at++) {
            if (json[at] < '0' || json[at] > '9') {
                throw new NumberFormatException();
            }
            value = value * 10 + (json[at] - '0');
        }
        return value;
    }

    /** A string's content, or any other value's JSON. */
    public String text() {
        if (!isString()) {
            return new String(json, from, to - from, UTF_8);
        }
        if (!hasEscapes()) {
            return new String(json, from + 1, to - from - 2, UTF_8);
        }
        try (JsonParser parser = PgJson.FACTORY.createParser(json, from, to - from)) {
            return parser.nextTextValue();
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    /** Writes its {@link #text}. */
    public void writeText(DataType type, ValueWriter out) {
        if (!isString()) {
            out.writeString(type, json, from, to);
        } else if (hasEscapes()) {
            out.writeString(type, text());
        } else {
            out.writeString(type, json, from + 1, to - 1);
        }
    }

    /** Writes its JSON as a string. */
    public void writeJson(DataType type, ValueWriter out) {
        out.writeString(type, json, from, to);
    }

    /** An array's elements. */
    public List<JsonValue> elements() {
        List<JsonValue> elements = new ArrayList<>();
        for (int at = skipGap(json, from + 1); at < to - 1; ) {
            int end = end(json, at);
            elements.add(new JsonValue(json, at, end));
            at = skipGap(json, end);
        }
        return elements;
    }

    /** Gives each name and value of an object. */
    public void forEachMember(BiConsumer<JsonValue, JsonValue> action) {
        for (int at = skipGap(json, from + 1); at < to - 1; ) {
            int nameEnd = end(json, at);
            int start = skipGap(json, nameEnd);
            int end = end(json, start);
            action.accept(new JsonValue(json, at, nameEnd), new JsonValue(json, start, end));
            at = skipGap(json, end);
        }
    }

    private boolean hasEscapes() {
        for (int at = from; at < to; at++) {
            if (json[at] == '\\') {
                return true;
            }
        }
        return false;
    }

    /** Passes white space and the punctuation between values. */
    static int skipGap(byte[] json, int start) {
        int at = start;
        while (json[at] == ',' || json[at] == ':' || (json[at] & 0xFF) <= ' ') {
            at++;
        }
        return at;
    }

    /** Where the value that begins here ends. */
    static int end(byte[] json, int start) {
        int at = start;
        int depth = 0;
        do {
            byte next = json[at++];
            if (next == '"') {
                while (json[at] != '"') {
                    at += json[at] == '\\' ? 2 : 1;
                }
                at++;
            } else if (next == '{' || next == '[') {
                depth++;
            } else if (next == '}' || next == ']') {
                depth--;
            } else if (depth == 0) {
                while (json[at] > ' ' && json[at] != ',' && json[at] != '}' && json[at] != ']') {
                    at++;
                }
            }
        } while (depth > 0);
        return at;
    }
}
