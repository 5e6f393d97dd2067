package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.encoding.debezium.OutboxFormat;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A log's messages as Debezium's outbox event router makes them: one column as the key, and one as the value. */
final class OutboxMessages implements MessageEncoder {
    /** The key or the value. */
    private final class Part {
        private final int column;
        private final boolean isKey;
        private final RecordMapping mapping;
        private final Map<String, ValueWriter> writers = new HashMap<>();

        Part(RecordMapping mapping, int column, boolean isKey) {
            this.mapping = mapping;
            this.column = column;
            this.isKey = isKey;
        }

        ValueWriter writer(String topic) {
            return writers.computeIfAbsent(topic, first -> encoding.writer(mapping.type(), topic, isKey));
        }

        byte @Nullable [] write(ChangeEvent event, String topic) {
            byte[] text = requireNonNull(event.after()).input(column);
            boolean absent = text == null
                    ? !(writesNull || (!isKey && isWrapped)) || (!isKey && emptyIsTombstone)
                    : !isKey && emptyIsTombstone && new String(text, UTF_8).isBlank();
            return absent ? null : mapping.write(event, writer(topic));
        }
    }

    private final Encoding encoding;
    private final Encoder plainKey;
    private final @Nullable Part key;
    private final Part value;
    private final Map<String, String> context;
    private final boolean emptyIsTombstone;
    private final boolean isWrapped;

    /** Connect's JsonConverter writes a NULL as JSON's, where the Avro converters write nothing. */
    private final boolean writesNull;

    OutboxMessages(FormatConfig config, Encoding encoding, EventStream stream, int payload, Encoder plainKey) {
        DebeziumSettings settings = new DebeziumSettings(config.debezium());
        TableSchema log = requireNonNull(stream.log());
        OutboxFormat format = new OutboxFormat(settings, stream.origin().pipeline(), log);
        List<Integer> keys = log.keyColumns();
        Map<String, Integer> envelope = new LinkedHashMap<>();
        config.envelope().forEach((name, column) -> envelope.put(name, log.publishedColumn(column, "envelope")));
        this.isWrapped = !envelope.isEmpty();
        this.encoding = encoding;
        this.plainKey = plainKey;
        this.key =
                config.stringKey() || keys.size() > 1 ? null : new Part(format.column(keys.get(0)), keys.get(0), true);
        this.value = new Part(format.value(payload, envelope), payload, false);
        this.context = settings.contextHeaders(stream.origin().pipeline());
        this.emptyIsTombstone = settings.emptyPayloadIsTombstone();
        this.writesNull = encoding instanceof JsonEncoding || encoding instanceof ConnectJsonEncoding;
    }

    @Override
    public void prepare(ChangeEvent event, String topic) {
        if (key != null) {
            key.writer(topic);
        }
        value.writer(topic);
    }

    @Override
    public byte @Nullable [] key(ChangeEvent event, String topic) {
        return key == null ? plainKey.encode(event) : key.write(event, topic);
    }

    @Override
    public byte @Nullable [] value(ChangeEvent event, String topic) {
        return event.tombstone() ? null : value.write(event, topic);
    }

    @Override
    public void headers(ChangeEvent event, String topic, BiConsumer<String, byte[]> headers) {
        context.forEach((name, text) -> headers.accept(name, text.getBytes(UTF_8)));
    }

    @Override
    public boolean hasEnvelope() {
        return false;
    }
}
