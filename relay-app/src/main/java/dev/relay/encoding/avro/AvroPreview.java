package dev.relay.encoding.avro;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.model.ValueWriter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Avro that is only shown to a person, so it registers nothing. Decimals and dates are read back as text. One thread. */
public final class AvroPreview implements Encoding {
    private final List<AvroType> types = new ArrayList<>();

    @Override
    public ValueWriter writer(DataType type, String topic, boolean isKey) {
        AvroType compiled = AvroType.of(AvroSchemas.of(type, false));
        types.add(compiled);
        return new AvroWriter(compiled, types.size() - 1);
    }

    @Override
    public LogicalType instants() {
        return LogicalType.INSTANT;
    }

    @Override
    public byte @Nullable [] toJson(byte[] message) {
        int id = message.length < AvroWriter.HEADER_BYTES
                ? -1
                : ByteBuffer.wrap(message).getInt(1);
        // A repair's tombstone has the key that the topic had, with an id of the registry's.
        return id < 0 || id >= types.size() ? message : AvroReader.toJson(types.get(id), message, true);
    }
}
