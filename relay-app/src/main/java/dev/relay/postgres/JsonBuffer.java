package dev.relay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.util.Arrays;
import java.util.stream.IntStream;

/** JSON under construction. Values arrive as UTF-8 and mostly need no escaping, so they are copied, not decoded. */
public final class JsonBuffer {
    private static final int KEPT_BYTES = 8192;

    /** How a string has each character, up to the last that needs escaping. */
    private static final byte[][] ESCAPES = IntStream.rangeClosed(0, '\\')
            .mapToObj(code -> JsonStringEncoder.getInstance().quoteAsUTF8(Character.toString(code)))
            .toArray(byte[][]::new);

    private byte[] bytes;
    private int size;

    public JsonBuffer(int capacity) {
        this.bytes = new byte[capacity];
    }

    public void append(char punctuation) {
        reserve(1);
        bytes[size++] = (byte) punctuation;
    }

    public void append(String json) {
        append(json.getBytes(UTF_8));
    }

    public void append(byte[] json) {
        append(json, 0, json.length);
    }

    public void append(byte[] json, int from, int to) {
        reserve(to - from);
        System.arraycopy(json, from, bytes, size, to - from);
        size += to - from;
    }

    /** Appends a document on one line. In valid JSON a line break can only be white space. */
    void appendOnOneLine(byte[] json, int from, int to) {
        int start = size;
        append(json, from, to);
        for (int at = start; at < size; at++) {
            if (bytes[at] == '\n' || bytes[at] == '\r') {
                bytes[at] = ' ';
            }
        }
    }

    public void appendString(String text) {
        append('"');
        append(JsonStringEncoder.getInstance().quoteAsUTF8(text));
        append('"');
    }

    public void appendString(byte[] utf8, int from, int to) {
        reserve(to - from + 2);
        append('"');
        int start = from;
        for (int at = from; at < to; at++) {
            byte next = utf8[at];
            if ((next & 0xE0) == 0 || next == '"' || next == '\\') {
                append(utf8, start, at);
                append(ESCAPES[next]);
                start = at + 1;
            }
        }
        append(utf8, start, to);
        append('"');
    }

    /** A member's name and its colon, to write many times. */
    public static byte[] label(String name) {
        JsonBuffer out = new JsonBuffer(name.length() + 3);
        out.appendString(name);
        out.append(':');
        return out.toBytes();
    }

    /** Begins a member of the object that is being written. */
    public void appendLabel(byte[] label) {
        if (bytes[size - 1] != '{') {
            append(',');
        }
        append(label);
    }

    /** Begins an element of the array that is being written. */
    public void beginElement() {
        if (bytes[size - 1] != '[') {
            append(',');
        }
    }

    public void appendNumber(long value) {
        String digits = Long.toString(value);
        reserve(digits.length());
        for (int at = 0; at < digits.length(); at++) {
            bytes[size++] = (byte) digits.charAt(at);
        }
    }

    public void clear() {
        size = 0;
    }

    /** The prefix and then its bytes. It is left empty, and does not keep the room that a large value took. */
    public byte[] drain(byte[] prefix) {
        byte[] all = Arrays.copyOf(prefix, prefix.length + size);
        System.arraycopy(bytes, 0, all, prefix.length, size);
        size = 0;
        if (bytes.length > KEPT_BYTES) {
            bytes = new byte[KEPT_BYTES];
        }
        return all;
    }

    public int size() {
        return size;
    }

    public byte[] toBytes() {
        return Arrays.copyOf(bytes, size);
    }

    private void reserve(int more) {
        if (size + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(size + more, size + size / 2));
        }
    }
}
