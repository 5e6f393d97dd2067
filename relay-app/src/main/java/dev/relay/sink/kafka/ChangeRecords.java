package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Documents;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Turns a mirror's changes into records, in Debezium's envelope. One thread. */
final class ChangeRecords implements KafkaRecords {
    /** The header that names the pipeline, so that Relay can tell its own records from others in a shared topic. */
    static final String ORIGIN = "relay_origin";

    private record Version(TableName table, long layout) {}

    /** What a table's records have in common. */
    private final class Place {
        private final Version version;
        private final Layout layout;
        private final String topic;
        private final List<Header> headers = new ArrayList<>();

        /** The members of {@code source} that name the table. */
        private final byte[] source;

        /** Null until the table sends a row: one that a sink's {@code where} leaves out must claim no keys. */
        private @Nullable KeyFormat keys;

        Place(Version version, Event event) {
            TableName table = version.table();
            this.version = version;
            if (shape.isFromMongo(event)) {
                this.layout = new Layout("", table.schema(), table, 0, List.of(), List.of("_id"));
            } else {
                // The event's own table counts, since a person may have mended it in a dead letter.
                Layout stored = shape.layouts().apply(version.layout());
                this.layout = new Layout(
                        stored.cluster(), stored.database(), table, stored.oid(), stored.columns(), stored.key());
            }
            this.topic = config.topic().fill(layout);
            config.headers()
                    .forEach((name, value) -> headers.add(new RecordHeader(
                            name,
                            TopicTemplate.fill(requireNonNull(value.text()), layout)
                                    .getBytes(UTF_8))));
            this.source = source(event, table, layout.database());
        }

        KeyFormat keys() {
            if (keys == null) {
                keys = new KeyFormat(labels.apply(topic, layout));
            }
            return keys;
        }
    }

    private final KafkaSinkConfig config;
    private final ChangeShape shape;
    private final BiFunction<String, Layout, String> labels;
    private final Header origin;
    private final Map<Version, Place> places = new HashMap<>();
    private @Nullable Place last;

    /** Given a topic and a table, {@code labels} gives the label of a {@link KeyFormat}. */
    ChangeRecords(KafkaSinkConfig config, ChangeShape shape, BiFunction<String, Layout, String> labels) {
        this.config = config;
        this.shape = shape;
        this.labels = labels;
        this.origin = new RecordHeader(ORIGIN, origin().getBytes(UTF_8));
    }

    String origin() {
        return shape.origin().capture();
    }

    /** A table's first row also settles its keys here, which is before any transaction is open. */
    @Override
    public String topic(Event event) {
        Place place = place(event, shape.table(event));
        if (!isTruncate(event)) {
            place.keys();
        }
        return place.topic;
    }

    /** A collection's has no columns. */
    Layout layout(Event event) {
        return place(event, shape.table(event)).layout;
    }

    /** Changes come in runs of one table. */
    private Place place(Event event, TableName table) {
        long layout = shape.layoutId(event);
        if (last == null
                || last.version.layout() != layout
                || !last.version.table().equals(table)) {
            last = places.computeIfAbsent(new Version(table, layout), version -> new Place(version, event));
        }
        return last;
    }

    private byte[] source(Event event, TableName table, String database) {
        JsonBuffer out = new JsonBuffer(128);
        out.append(",\"source\":{\"db\":");
        out.appendString(database);
        out.append(",\"schema\":");
        out.appendString(table.schema());
        out.append(",\"table\":");
        out.appendString(table.name());
        if (shape.isFromMongo(event)) {
            out.append(",\"collection\":");
            out.appendString(table.name());
        }
        return out.toBytes();
    }

    @Override
    public ProducerRecord<byte[], byte[]> record(String topic, Event event) {
        Change change = shape.change(event);
        Place place = place(event, change.table());
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(
                topic,
                change.key().isEmpty() ? null : place.keys().recordKey(change.key()),
                event.fate() == Event.Fate.DELETE_KEY ? null : envelope(event, change, place));
        // A mirror's relay_seq is on disk before any worker sees it, so a duplicate has the same.
        record.headers().add("id", (change.commit().lsn() + "-" + event.seq()).getBytes(UTF_8));
        record.headers().add(origin);
        for (Header header : place.headers) {
            record.headers().add(header);
        }
        if (event.replay()) {
            record.headers().add(REPLAY);
        }
        return record;
    }

    @Override
    public boolean needsTombstone(Event event) {
        return shape.op(event) == Change.Op.DELETE;
    }

    @Override
    public boolean isTruncate(Event event) {
        return shape.op(event) == Change.Op.TRUNCATE;
    }

    /** The row or the document, as JSON. */
    static byte @Nullable [] after(Change change) {
        return change.layout() == 0 && change.after() != null
                ? Documents.json(Documents.document(change)).getBytes(UTF_8)
                : change.after();
    }

    private byte[] envelope(Event event, Change change, Place place) {
        JsonBuffer out = new JsonBuffer(event.size() + 256);
        boolean fromMongo = shape.isFromMongo(event);
        byte[] before =
                fromMongo && change.op() == Change.Op.DELETE ? change.key().getBytes(UTF_8) : change.before();
        byte[] after = after(change);
        out.append("{\"before\":");
        if (before == null || change.isMove()) {
            out.append("null");
        } else {
            out.append(before);
        }
        out.append(",\"after\":");
        if (after == null || !change.hasRow()) {
            out.append("null");
        } else {
            out.append(after, 0, after.length - 1);
            event.writeMembers(out);
            out.append('}');
        }
        for (int index = 0; index < change.unchanged().size(); index++) {
            out.append(index == 0 ? ",\"unchanged\":[" : ",");
            out.appendString(change.unchanged().get(index));
        }
        if (!change.isWhole()) {
            out.append(']');
        }
        out.append(place.source);
        Change.Commit commit = change.commit();
        out.append(",\"txId\":" + (commit.xid() == 0 ? "null" : commit.xid()) + ",\"lsn\":" + commit.lsn()
                + ",\"ts_ms\":" + commit.millis() + "},\"op\":\"" + change.op().letter() + "\",\"ts_ms\":"
                + System.currentTimeMillis() + "}");
        return out.toBytes();
    }
}
