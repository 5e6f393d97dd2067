package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.Encoders;
import dev.relay.encoding.Envelope;
import dev.relay.encoding.JsonEncoding;
import dev.relay.encoding.MessageEncoder;
import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a topic would hold of the source's rows. Formats lose too much to be turned back into rows, so the source's rows
 * are put into the format. Each answer is empty for a row that the format refuses. One thread.
 */
final class ExpectedRecords {
    /** A key counts by its bytes, as it does for compaction, and a value by its JSON. So no value's schema is registered. */
    private record KeysOnly(Encoding encoding) implements Encoding {
        @Override
        public ValueWriter writer(DataType type, String topic, boolean isKey) {
            return isKey ? encoding.writer(type, topic, true) : new JsonValueWriter();
        }

        @Override
        public LogicalType instants() {
            return encoding.instants();
        }

        @Override
        public byte @Nullable [] toJson(byte[] message) {
            return encoding.toJson(message);
        }
    }

    private final MessageEncoder messages;
    private final boolean rowsAreAsStaged;

    ExpectedRecords(KafkaSinkConfig config, EventStream stream, Encoding encoding) {
        boolean isJson = encoding instanceof JsonEncoding;
        this.messages =
                new Encoders(stream).messages(config, isJson ? encoding : new KeysOnly(encoding), null, false, "");
        this.rowsAreAsStaged = isJson && !config.isDebezium();
    }

    /** The key under which {@link TopicIndex} has a row. */
    Optional<byte[]> key(TableSchema table, String rowKey, String topic, KeyFormat format) {
        byte[] verbatim = KeyFormat.unwrap(rowKey);
        if (verbatim != null) {
            return Optional.of(verbatim);
        }
        try {
            byte[] key = messages.key(ChangeEvent.removal(table, rowKey, ChangeEvent.Commit.NONE), topic);
            return Optional.of(key == null ? rowKey.getBytes(UTF_8) : format.recordKey(key));
        } catch (Unencodable refused) {
            return Optional.empty();
        }
    }

    /** A row as {@link RecordReader} would give it. */
    Optional<byte[]> row(ChangeEvent source, String topic) {
        if (rowsAreAsStaged) {
            return Optional.of(requireNonNull(source.after()).json());
        }
        try {
            byte[] value = messages.value(source, topic);
            return Optional.ofNullable(
                    messages.hasEnvelope()
                            ? requireNonNull(Envelope.parse(value)).after()
                            : value);
        } catch (Unencodable refused) {
            return Optional.empty();
        }
    }
}
