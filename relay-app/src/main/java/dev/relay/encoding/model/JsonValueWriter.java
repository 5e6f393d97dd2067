package dev.relay.encoding.model;

import dev.relay.postgres.JsonBuffer;
import java.util.Base64;

/** Writes values as the JSON that Kafka Connect's JsonConverter makes of them. One thread. */
public class JsonValueWriter implements ValueWriter {
    private static final byte[] NULL = {'n', 'u', 'l', 'l'};

    private final byte[] prefix;
    private final String suffix;
    private final JsonBuffer out;

    public JsonValueWriter() {
        this(new byte[0], "");
    }

    /** Each message is put between the two. */
    public JsonValueWriter(byte[] prefix, String suffix) {
        this.prefix = prefix;
        this.suffix = suffix;
        this.out = new JsonBuffer(256);
    }

    @Override
    public void begin() {
        out.clear();
    }

    @Override
    public byte[] finish() {
        if (!suffix.isEmpty()) {
            out.append(suffix);
        }
        return out.drain(prefix);
    }

    public final void writeVerbatim(String text) {
        out.append(text);
    }

    @Override
    public void writeNull(DataType type) {
        out.append(NULL);
    }

    @Override
    public void writeBoolean(DataType type, boolean value) {
        out.append(value ? "true" : "false");
    }

    @Override
    public void writeLong(DataType type, long value) {
        out.appendNumber(value);
    }

    @Override
    public void writeFloat(DataType type, float value) {
        out.append(Float.isFinite(value) ? Float.toString(value) : "\"" + value + "\"");
    }

    @Override
    public void writeDouble(DataType type, double value) {
        out.append(Double.isFinite(value) ? Double.toString(value) : "\"" + value + "\"");
    }

    @Override
    public void writeString(DataType type, byte[] utf8, int from, int to) {
        out.appendString(utf8, from, to);
    }

    @Override
    public void writeBytes(DataType type, byte[] value) {
        out.append('"');
        out.append(Base64.getEncoder().encode(value));
        out.append('"');
    }

    @Override
    public void start(DataType type, int size) {
        out.append(isList(type) ? '[' : '{');
    }

    @Override
    public void field(DataType.Field field) {
        byte[] label = field.label().json();
        if (label.length == 0) {
            out.beginElement();
        } else {
            out.appendLabel(label);
        }
    }

    @Override
    public void element() {
        out.beginElement();
    }

    @Override
    public void entry(String key) {
        out.appendLabel(JsonBuffer.label(key));
    }

    @Override
    public void end(DataType type) {
        out.append(isList(type) ? ']' : '}');
    }

    private static boolean isList(DataType type) {
        return type.kind() == DataType.Kind.ARRAY || type.isMapEntry();
    }
}
