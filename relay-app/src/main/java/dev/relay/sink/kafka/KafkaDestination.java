package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.model.Encoding;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.Sink;
import dev.relay.staging.TopicClaims;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A Kafka sink of one pipeline. */
final class KafkaDestination implements Destination {
    private final KafkaSinkConfig config;
    private final EventStream stream;
    private final Encoding previewEncoding;
    private final KafkaRecords previews;
    private final KafkaClients clients;
    private final TopicClaims claims;

    KafkaDestination(KafkaSinkConfig config, EventStream stream, Database staging) {
        this.config = config;
        this.stream = stream;
        this.claims = new TopicClaims(staging, stream.origin().pipeline(), config.name());
        this.previewEncoding = config.previewEncoding();
        this.previews = new KafkaRecords(
                config,
                stream,
                previewEncoding,
                (topic, table) -> claims.label(topic, table).orElse(""));
        this.clients = new KafkaClients(config);
        clients.refuseMisspeltProperties();
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        KafkaAdmin admin = new KafkaAdmin(clients);
        KafkaRecords records = new KafkaRecords(
                config, stream, config.newEncoding(), (topic, table) -> claims.claim(topic, table, admin::clusterId));
        return new KafkaSink(clients, admin, stream, records, claims, new Transactions(clients, worker, bufferBytes));
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
        KafkaCheck.warnAboutTables(clients, tables, findings);
        new Encoders(stream).check(config, tables, config.name(), findings);
    }

    /**
     * A table claims its keys with its first row. One that is in its topic from before there were claims does so now,
     * lest a new table take its keys while it is idle. Behind a {@code where} it may never have been sent.
     */
    @Override
    public void claim(List<TableSchema> tables) {
        if (config.where() != null || tables.isEmpty()) {
            return;
        }
        Set<TableName> sent = claims.unmarkedTables();
        try (KafkaAdmin admin = new KafkaAdmin(clients)) {
            tables.stream()
                    .filter(table -> sent.contains(table.table()))
                    .forEach(table -> claims.claim(config.topic().fill(table), table, admin::clusterId));
        }
    }

    @Override
    public Optional<Replica> replica(List<TableSchema> tables) {
        return Optional.of(new KafkaReplica(clients, stream, claims, tables));
    }

    @Override
    public String preview(ChangeEvent event) {
        ObjectNode line = JsonNodeFactory.instance.objectNode().put("sink", config.name());
        if (previews.messages().skips(event)) {
            return line.put("key", event.parkingKey()).put("skipped", true).toString();
        }
        String topic = previews.topic(event);
        if (topic == null || !TopicTemplate.isLegal(topic)) {
            return line.put("key", event.parkingKey())
                    .put(
                            "dead_letter",
                            "this row makes no topic name of " + config.topic().text() + ": " + TopicTemplate.RULE)
                    .toString();
        }
        ProducerRecord<byte[], byte[]> record;
        try {
            record = previews.record(topic, event);
        } catch (Unencodable refused) {
            return line.put("key", event.parkingKey())
                    .put("dead_letter", refused.reason())
                    .toString();
        }
        line.put("topic", topic).put("key", text(readable(record.key())));
        Optional.ofNullable(record.partition()).ifPresent(partition -> line.put("partition", partition));
        Optional.ofNullable(record.timestamp()).ifPresent(timestamp -> line.put("timestamp", timestamp));
        ObjectNode headers = line.putObject("headers");
        for (Header header : record.headers()) {
            headers.put(header.key(), text(header.value()));
        }
        String value = text(readable(record.value()));
        return (value == null || (config.value() != null && !config.isAvro())
                        ? line.put("value", value)
                        : line.putRawValue("value", new RawValue(value)))
                .toString();
    }

    private byte @Nullable [] readable(byte @Nullable [] message) {
        return message == null || !config.isAvro() ? message : previewEncoding.toJson(message);
    }

    /** Bytes that are not UTF-8 are shown as PostgreSQL shows a bytea. */
    private static @Nullable String text(byte @Nullable [] bytes) {
        if (bytes == null) {
            return null;
        }
        String text = new String(bytes, UTF_8);
        return Arrays.equals(text.getBytes(UTF_8), bytes)
                ? text
                : "\\x" + HexFormat.of().formatHex(bytes);
    }
}
