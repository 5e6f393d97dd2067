package dev.relay.encoding.avro;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.model.ValueWriter;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Avro in Confluent's framing, under the subjects {@code <topic>-key} and {@code <topic>-value}. One thread. */
public final class AvroEncoding implements Encoding {
    private record Version(String subject, DataType type) {}

    private final SchemaRegistry registry;
    private final boolean likeConnect;

    /** Many versions of a table's schema make one type, and the registry is asked once for it. */
    private final Map<Version, AvroWriter> writers = new HashMap<>();

    private final Map<Integer, Optional<AvroType>> byId = new HashMap<>();

    /** Schemas that are {@code likeConnect} are those that Kafka Connect's converter would register. */
    public AvroEncoding(SchemaRegistry registry, boolean likeConnect) {
        this.registry = registry;
        this.likeConnect = likeConnect;
    }

    @Override
    public ValueWriter writer(DataType type, String topic, boolean isKey) {
        String subject = topic + (isKey ? "-key" : "-value");
        return writers.computeIfAbsent(new Version(subject, type), unused -> register(subject, type, isKey));
    }

    /** A key's schema is never widened: its id is part of the key, so it must not depend on what was registered before. */
    private AvroWriter register(String subject, DataType type, boolean isKey) {
        Schema schema = AvroSchemas.of(type, likeConnect);
        SchemaRegistry.Answer answer = registry.register(subject, schema);
        if (answer.incompatible() != null && !isKey) {
            DataType wider = registry.latest(subject)
                    .map(latest -> Widening.toRead(type, latest))
                    .orElse(type);
            if (!wider.equals(type)) {
                schema = AvroSchemas.of(wider, likeConnect);
                answer = registry.register(subject, schema);
            }
        }
        return new AvroWriter(AvroType.of(schema), answer.idOrThrow());
    }

    @Override
    public LogicalType instants() {
        return LogicalType.INSTANT;
    }

    @Override
    public byte @Nullable [] toJson(byte[] message) {
        if (message.length < AvroWriter.HEADER_BYTES || message[0] != 0) {
            return null;
        }
        return byId.computeIfAbsent(ByteBuffer.wrap(message).getInt(1), this::find)
                .map(type -> AvroReader.toJson(type, message, false))
                .orElse(null);
    }

    private Optional<AvroType> find(int id) {
        try {
            return registry.find(id).map(AvroType::of);
        } catch (AvroRuntimeException someoneElses) {
            return Optional.empty();
        }
    }
}
