package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.Encoder;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.MessageEncoder;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.postgres.TableName;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Puts records together from the parts that encoders make of an event. One thread. */
final class KafkaRecords {
    /** The header that names a mirror's pipeline, so that Relay can tell its own records from others in a shared topic. */
    static final String ORIGIN = "relay_origin";

    /** The headers that Relay may write for a mirror, besides those of every source. */
    static final List<String> MIRROR_HEADERS =
            List.of(ORIGIN, RecordReader.TABLE, RecordReader.KEY, RecordReader.REPLACED_KEY);

    private static final Header REPLAY = new RecordHeader("relay_replay", "true".getBytes(UTF_8));

    private final Function<ChangeEvent, @Nullable String> topic;
    private final MessageEncoder messages;
    private final RecordColumns columns;
    private final boolean isMirror;
    private final boolean hasPlainKeys;
    private final Map<String, Encoder> headers = new LinkedHashMap<>();
    private final BiFunction<String, TableSchema, String> labels;
    private final Map<TableSchema, KeyFormat> keyFormats = new HashMap<>();

    /** Given a topic and a mirrored table, {@code labels} gives the label of a {@link KeyFormat}. */
    KafkaRecords(
            KafkaSinkConfig config,
            EventStream stream,
            Encoding encoding,
            BiFunction<String, TableSchema, String> labels) {
        Encoders encoders = new Encoders(stream);
        String sink = "sink " + config.name() + ": ";
        TopicTemplate template = config.topic();
        Map<TableSchema, String> topics = new HashMap<>();
        this.topic = stream.isMirror()
                ? event -> topics.computeIfAbsent(event.schema(), template::fill)
                : encoders.name(template.template(), sink + "topic");
        this.columns = new RecordColumns(config, stream);
        this.isMirror = stream.isMirror();
        this.hasPlainKeys = config.hasPlainKeys();
        this.messages = encoders.messages(config, encoding, config.value(), config.jsonKey(), sink + "value");
        this.labels = labels;
        headers.put("id", encoders.id());
        if (stream.isMirror()) {
            byte[] origin = stream.origin().capture().getBytes(UTF_8);
            headers.put(ORIGIN, event -> origin);
            if (!messages.hasEnvelope()) {
                Map<TableName, byte[]> tables = new HashMap<>();
                headers.put(
                        RecordReader.TABLE, event -> tables.computeIfAbsent(event.table(), RecordReader::tableHeader));
            }
        }
        config.headers()
                .forEach((name, header) ->
                        headers.put(name, encoders.header(header.columns(), header.text(), sink + "headers")));
    }

    /**
     * Null if a column that the name needs is NULL. The name may be one that Kafka forbids. A table's first row also
     * claims its keys here, which is before any transaction is open.
     */
    @Nullable
    String topic(ChangeEvent event) {
        String name = topic.apply(event);
        if (name != null && event.op() != ChangeEvent.Op.TRUNCATE) {
            keyFormat(name, event.schema());
        }
        return name;
    }

    private KeyFormat keyFormat(String name, TableSchema table) {
        if (!isMirror) {
            return KeyFormat.PLAIN;
        }
        return keyFormats.computeIfAbsent(table, first -> {
            String label = labels.apply(name, table);
            return hasPlainKeys ? new KeyFormat(label) : KeyFormat.PLAIN;
        });
    }

    MessageEncoder messages() {
        return messages;
    }

    /** Throws {@link Unencodable} if the format or the encoding cannot hold the event. */
    ProducerRecord<byte[], byte[]> record(String name, ChangeEvent event) {
        byte[] verbatim = isMirror ? KeyFormat.unwrap(event.key()) : null;
        byte[] key = verbatim == null ? messages.key(event, name) : null;
        ProducerRecord<byte[], byte[]> record = verbatim != null
                ? new ProducerRecord<>(name, verbatim, null)
                : new ProducerRecord<>(
                        name,
                        columns.partition(event),
                        columns.timestamp(event),
                        key == null ? null : keyFormat(name, event.schema()).recordKey(key),
                        messages.value(event, name));
        messages.headers(event, name, record.headers()::add);
        if (isMirror && verbatim == null && !event.key().isEmpty()) {
            addRowKeys(event, key, record.headers());
        }
        headers.forEach((header, encoder) -> record.headers().add(header, encoder.encode(event)));
        if (event.replay()) {
            record.headers().add(REPLAY);
        }
        return record;
    }

    /** Says which row a record is of, where its key does not. */
    private void addRowKeys(ChangeEvent event, byte @Nullable [] key, Headers to) {
        byte[] rowKey = event.key().getBytes(UTF_8);
        if (!Arrays.equals(rowKey, key)) {
            to.add(RecordReader.KEY, RecordReader.jsonHeader(rowKey));
        }
        String replaced = messages.replacedKey(event);
        if (replaced != null) {
            to.add(RecordReader.REPLACED_KEY, RecordReader.jsonHeader(replaced.getBytes(UTF_8)));
        }
    }

    /** The bytes of a record's key, value and headers. */
    static long size(ProducerRecord<byte[], byte[]> record) {
        long size = length(record.key()) + length(record.value());
        for (Header header : record.headers()) {
            size += header.key().length() + length(header.value());
        }
        return size;
    }

    private static long length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }
}
