package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.avro.io.BinaryData;

/**
 * Writes values in Avro's binary encoding, behind Confluent's header: a zero and the schema's id. It goes by the
 * registered schema, which may be wider than the types that come with the values. One thread.
 */
final class AvroWriter implements ValueWriter {
    static final int HEADER_BYTES = 5;

    /** A union's branch and a number or a length. */
    private static final int MOST_BYTES_BEFORE_DATA = 16;

    private static final int KEPT_BYTES = 8192;

    /** A record, array or map that has been started. */
    private static final class Open {
        private AvroType type;
        private int nextField;

        private Open(AvroType type) {
            this.type = type;
        }
    }

    private final AvroType root;
    private byte[] bytes;
    private int size;
    private Open[] open = new Open[0];
    private int depth;
    private AvroType next;

    AvroWriter(AvroType root, int schemaId) {
        this.root = root;
        this.next = root;
        this.bytes = ByteBuffer.allocate(64).put((byte) 0).putInt(schemaId).array();
    }

    @Override
    public void begin() {
        size = HEADER_BYTES;
        depth = 0;
        next = root;
    }

    @Override
    public byte[] finish() {
        byte[] message = Arrays.copyOf(bytes, size);
        if (bytes.length > KEPT_BYTES) {
            bytes = Arrays.copyOf(bytes, KEPT_BYTES);
        }
        return message;
    }

    @Override
    public void writeNull(DataType type) {
        if (next.nullBranch() == AvroType.REQUIRED) {
            Open record = open[Math.max(0, depth - 1)];
            throw new Unencodable("the field "
                    + (record.nextField == 0
                            ? "of an array"
                            : record.type
                                    .plain()
                                    .fields()
                                    .get(record.nextField - 1)
                                    .name())
                    + " has no value, and its Avro schema needs one");
        }
        number(next.nullBranch());
    }

    @Override
    public void writeBoolean(DataType type, boolean value) {
        present();
        size += BinaryData.encodeBoolean(value, bytes, size);
    }

    @Override
    public void writeLong(DataType type, long value) {
        present();
        size += BinaryData.encodeLong(value, bytes, size);
    }

    @Override
    public void writeFloat(DataType type, float value) {
        if (next.plain().kind() == DataType.Kind.FLOAT64) {
            // A cast would turn 0.1 into 0.10000000149011612.
            writeDouble(type, Double.parseDouble(Float.toString(value)));
        } else {
            present();
            size += BinaryData.encodeFloat(value, bytes, size);
        }
    }

    @Override
    public void writeDouble(DataType type, double value) {
        present();
        size += BinaryData.encodeDouble(value, bytes, size);
    }

    @Override
    public void writeString(DataType type, byte[] utf8, int from, int to) {
        present();
        data(utf8, from, to);
    }

    @Override
    public void writeBytes(DataType type, byte[] value) {
        writeString(type, value, 0, value.length);
    }

    @Override
    public void start(DataType type, int count) {
        present();
        if (type.kind() != DataType.Kind.STRUCT && count > 0) {
            number(count);
        }
        if (depth == open.length) {
            open = Arrays.copyOf(open, depth + 1);
            open[depth] = new Open(next);
        }
        open[depth].type = next;
        open[depth++].nextField = 0;
    }

    @Override
    public void field(DataType.Field field) {
        Open record = open[depth - 1];
        next = record.type.children().get(record.nextField++);
    }

    @Override
    public void element() {
        next = open[depth - 1].type.children().get(0);
    }

    @Override
    public void entry(String key) {
        byte[] utf8 = key.getBytes(UTF_8);
        data(utf8, 0, utf8.length);
        element();
    }

    @Override
    public void end(DataType type) {
        depth--;
        if (type.kind() != DataType.Kind.STRUCT) {
            number(0);
        }
    }

    /** Chooses the branch that is not null, and leaves room for a number. */
    private void present() {
        reserve(MOST_BYTES_BEFORE_DATA);
        if (next.nullBranch() != AvroType.REQUIRED) {
            size += BinaryData.encodeInt(1 - next.nullBranch(), bytes, size);
        }
    }

    private void number(int value) {
        reserve(MOST_BYTES_BEFORE_DATA);
        size += BinaryData.encodeInt(value, bytes, size);
    }

    private void data(byte[] source, int from, int to) {
        number(to - from);
        reserve(to - from);
        System.arraycopy(source, from, bytes, size, to - from);
        size += to - from;
    }

    private void reserve(int more) {
        if (size + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(size + more, size + size / 2));
        }
    }
}
