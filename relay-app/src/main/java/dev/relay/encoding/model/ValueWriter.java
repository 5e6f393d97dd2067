package dev.relay.encoding.model;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * Takes one message's values, depth first, and makes its bytes. Each value comes with its own type, so that a writer
 * needs no stack to know whether it is optional. Every field of a struct is written, in order. One thread.
 */
public interface ValueWriter {
    /** Begins a message, and forgets one that was left unfinished. */
    void begin();

    byte[] finish();

    /** The type is optional. */
    void writeNull(DataType type);

    void writeBoolean(DataType type, boolean value);

    /** For an integer of any size. */
    void writeLong(DataType type, long value);

    void writeFloat(DataType type, float value);

    void writeDouble(DataType type, double value);

    void writeString(DataType type, byte[] utf8, int from, int to);

    default void writeString(DataType type, String value) {
        byte[] utf8 = value.getBytes(UTF_8);
        writeString(type, utf8, 0, utf8.length);
    }

    void writeBytes(DataType type, byte[] value);

    /** Begins a struct, an array or a map. The size is the number of its fields, elements or entries. */
    void start(DataType type, int size);

    /** Comes before each field's value. */
    void field(DataType.Field field);

    /** Comes before each element of an array. */
    void element();

    /** Comes before each value of a map. */
    void entry(String key);

    void end(DataType type);
}
