package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.debezium.DebeziumFormat;
import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.encoding.debezium.HeaderWriter;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.event.TableSchema;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Which messages Debezium sends for a change, and with which headers. {@link DebeziumFormat} fills them. */
final class DebeziumMessages implements MessageEncoder {
    private final DebeziumFormat format;
    private final TypedMessages messages;
    private final String skipped;
    private final boolean sendsTombstones;
    private final boolean getsBothHalves;
    private final Map<String, byte[]> context = new LinkedHashMap<>();
    private final Map<TableSchema, Optional<RecordMapping>> keys = new HashMap<>();
    private final HeaderWriter headerWriter = new HeaderWriter();

    DebeziumMessages(FormatConfig config, Encoding encoding, String pipeline) {
        DebeziumSettings settings = new DebeziumSettings(config.debezium());
        this.format = new DebeziumFormat(settings, pipeline);
        this.messages = new TypedMessages(format, encoding, true);
        this.skipped = settings.skippedOperations();
        this.sendsTombstones = settings.sendsTombstones();
        this.getsBothHalves = config.where() == null;
        settings.contextHeaders(pipeline).forEach((name, value) -> context.put(name, value.getBytes(UTF_8)));
    }

    @Override
    public void prepare(ChangeEvent event, String topic) {
        messages.prepare(event, topic);
    }

    @Override
    public boolean skips(ChangeEvent event) {
        if (isUpdate(event)) {
            return event.op() == Op.DELETE || isSkipped(Op.UPDATE);
        }
        // A truncate of no transaction is Relay's own, before it sends a table again. Skipping it would leave stale
        // rows.
        return isSkipped(event.op())
                && (event.op() != Op.TRUNCATE || event.commit().xid() != 0);
    }

    private boolean isSkipped(Op op) {
        return skipped.indexOf(op.letter()) >= 0;
    }

    /**
     * Whether it is half of what Debezium sends as one update, because its messages have the same key: none at all, or
     * one that does not tell 1.0 from 1.00.
     */
    private boolean isUpdate(ChangeEvent event) {
        ChangeEvent.Counterpart other = event.counterpart();
        if (other == null || event.schema().keyless()) {
            return other != null && getsBothHalves;
        }
        byte[] otherKey = headerKey(event.withKey(other.key()));
        return otherKey != null && Arrays.equals(otherKey, headerKey(event));
    }

    /** Null if there is none, or if it cannot be written, which makes a dead letter of that key's own event. */
    private byte @Nullable [] headerKey(ChangeEvent event) {
        try {
            return keys.computeIfAbsent(event.schema(), table -> Optional.ofNullable(format.key(table)))
                    .map(key -> key.write(event, headerWriter))
                    .orElse(null);
        } catch (Unencodable unfit) {
            return null;
        }
    }

    @Override
    public byte @Nullable [] key(ChangeEvent event, String topic) {
        return messages.key(event, topic);
    }

    @Override
    public byte @Nullable [] value(ChangeEvent event, String topic) {
        return messages.value(isUpdate(event) ? event.asUpdate() : event, topic);
    }

    @Override
    public void headers(ChangeEvent event, String topic, BiConsumer<String, byte[]> headers) {
        ChangeEvent.Counterpart other = event.counterpart();
        byte[] otherKey = other == null || isUpdate(event) ? null : headerKey(event.withKey(other.key()));
        if (otherKey != null) {
            headers.accept(event.op() == Op.DELETE ? "__debezium.newkey" : "__debezium.oldkey", otherKey);
        }
        context.forEach(headers);
    }

    @Override
    public @Nullable String replacedKey(ChangeEvent event) {
        ChangeEvent.Counterpart other = event.counterpart();
        return other != null && event.schema().keyless() && isUpdate(event) ? other.key() : null;
    }

    @Override
    public boolean hasEnvelope() {
        return true;
    }

    @Override
    public boolean needsTombstone(ChangeEvent event) {
        return sendsTombstones && event.op() == Op.DELETE;
    }

    /** Where truncates are skipped, consumers expect none. But no tombstone can remove a row without a key. */
    @Override
    public boolean hasTruncates(TableSchema table) {
        return !isSkipped(Op.TRUNCATE) || table.keyless();
    }
}
