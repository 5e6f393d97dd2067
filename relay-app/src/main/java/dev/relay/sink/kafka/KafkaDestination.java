package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.event.LogShape;
import dev.relay.sink.Destination;
import dev.relay.sink.Sink;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A Kafka sink of one pipeline. */
final class KafkaDestination implements Destination {
    private final KafkaSinkConfig config;
    private final EventShape shape;
    private final KafkaRecords records;
    private final KafkaClients clients;

    KafkaDestination(KafkaSinkConfig config, EventShape shape) {
        this.config = config;
        this.shape = shape;
        this.records = shape instanceof LogShape log
                ? new LogRecords(config, log)
                : new ChangeRecords(config, (ChangeShape) shape);
        this.clients = new KafkaClients(config);
        clients.refuseMisspeltProperties();
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        return new KafkaSink(clients, shape, records, worker, bufferBytes);
    }

    @Override
    public String preview(Event event) {
        ObjectNode line = JsonNodeFactory.instance.objectNode().put("sink", config.name());
        String topic = records.topic(event);
        if (topic == null || !TopicTemplate.isLegal(topic)) {
            return line.put("key", shape.keyText(event))
                    .put(
                            "dead_letter",
                            "this row makes no topic name of " + config.topic().text() + ": " + TopicTemplate.RULE)
                    .toString();
        }
        ProducerRecord<byte[], byte[]> record = records.record(topic, event);
        line.put("topic", topic).put("key", text(record.key()));
        ObjectNode headers = line.putObject("headers");
        for (Header header : record.headers()) {
            headers.put(header.key(), text(header.value()));
        }
        String value = text(record.value());
        return (value == null || config.value() != null
                        ? line.put("value", value)
                        : line.putRawValue("value", new RawValue(value)))
                .toString();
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
