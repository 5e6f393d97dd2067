package dev.relay.encoding;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.ValueWriter;

/** JSON with no schema. */
public final class JsonEncoding implements Encoding {
    @Override
    public ValueWriter writer(DataType type, String topic, boolean isKey) {
        return isKey ? new JsonKeyWriter(new byte[0], "") : new JsonValueWriter();
    }

    @Override
    public byte[] toJson(byte[] message) {
        return message;
    }
}
