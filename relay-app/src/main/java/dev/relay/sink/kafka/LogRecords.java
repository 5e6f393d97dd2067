package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.Template;
import dev.relay.event.Column;
import dev.relay.event.Event;
import dev.relay.event.LogShape;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Turns a log's events into records. */
final class LogRecords implements KafkaRecords {
    private record HeaderColumns(
            String header, List<Integer> columns, @Nullable Template text) {}

    private final KafkaSinkConfig config;
    private final LogShape shape;
    private final List<Integer> topicColumns;
    private final @Nullable Integer valueColumn;
    private final List<HeaderColumns> headerColumns = new ArrayList<>();

    LogRecords(KafkaSinkConfig config, LogShape shape) {
        this.config = config;
        this.shape = shape;
        String sink = "sink " + config.name() + ": ";
        String value = config.value();
        this.topicColumns = config.topic().columns().stream()
                .map(name -> shape.publishedColumn(name, sink + "topic"))
                .toList();
        this.valueColumn = value == null ? null : shape.publishedColumn(value, sink + "value");
        config.headers()
                .forEach((header, content) -> headerColumns.add(new HeaderColumns(
                        header,
                        content.columns().stream()
                                .map(name -> headerColumn(name, sink + "headers"))
                                .toList(),
                        content.text())));
    }

    /** Events can do without a header whose column is dropped, but not without their topic or value. */
    private int headerColumn(String name, String setting) {
        return Column.find(shape.columns(), name)
                .filter(index -> shape.columns().get(index).dropped()
                        && !shape.columns().get(index).withheld())
                .orElseGet(() -> shape.publishedColumn(name, setting));
    }

    @Override
    public @Nullable String topic(Event event) {
        return config.topic().template().fill(index -> event.text(topicColumns.get(index)));
    }

    @Override
    public ProducerRecord<byte[], byte[]> record(String topic, Event event) {
        byte[] key = config.jsonKey() ? shape.jsonKey(event) : shape.key(event);
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(topic, key, value(event));
        record.headers().add("id", shape.id(event));
        for (HeaderColumns header : headerColumns) {
            record.headers().add(header.header(), header(header, event));
        }
        if (event.replay()) {
            record.headers().add(REPLAY);
        }
        return record;
    }

    private byte @Nullable [] header(HeaderColumns header, Event event) {
        if (header.text() == null) {
            return shape.raw(event, header.columns().get(0));
        }
        String text = header.text().fill(index -> {
            byte[] part = shape.text(event, header.columns().get(index));
            return part == null ? null : new String(part, UTF_8);
        });
        return text == null ? null : text.getBytes(UTF_8);
    }

    private byte @Nullable [] value(Event event) {
        if (event.fate() == Event.Fate.DELETE_KEY) {
            return null;
        }
        return valueColumn == null ? shape.json(event) : shape.raw(event, valueColumn);
    }
}
