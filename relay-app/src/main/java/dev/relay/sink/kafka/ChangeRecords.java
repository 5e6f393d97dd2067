package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Documents;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.TableName;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Turns a mirror's changes into records, in Debezium's envelope. One thread. */
final class ChangeRecords implements KafkaRecords {
    /** What a table's records have in common: the topic, and the members of {@code source} that name the table. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Place(
            TableName table, long layout, @Nullable String topic, byte[] source) {}

    private final KafkaSinkConfig config;
    private final ChangeShape shape;
    private @Nullable Place last;

    ChangeRecords(KafkaSinkConfig config, ChangeShape shape) {
        this.config = config;
        this.shape = shape;
    }

    @Override
    public @Nullable String topic(Event event) {
        return place(event, shape.table(event)).topic();
    }

    /** Changes come in runs of one table. */
    private Place place(Event event, TableName table) {
        long layout = shape.layoutId(event);
        if (last == null || last.layout() != layout || !last.table().equals(table)) {
            last = new Place(table, layout, topic(event, table), source(event, table));
        }
        return last;
    }

    private @Nullable String topic(Event event, TableName table) {
        return config.topic().fill(index -> switch (config.topic().columns().get(index)) {
            case "schema" -> table.schema();
            case "db" -> database(event);
            case "cluster" -> layout(event).cluster();
            default -> table.name();
        });
    }

    private byte[] source(Event event, TableName table) {
        JsonBuffer out = new JsonBuffer(128);
        out.append(",\"source\":{\"db\":");
        out.appendString(database(event));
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

    private String database(Event event) {
        return shape.isFromMongo(event)
                ? shape.table(event).schema()
                : layout(event).database();
    }

    private Layout layout(Event event) {
        return shape.layouts().apply(shape.layoutId(event));
    }

    @Override
    public ProducerRecord<byte[], byte[]> record(String topic, Event event) {
        Change change = shape.change(event);
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(
                topic,
                change.key().isEmpty() ? null : change.key().getBytes(UTF_8),
                event.fate() == Event.Fate.DELETE_KEY ? null : envelope(event, change));
        // A mirror's relay_seq is on disk before any worker sees it, so a duplicate has the same.
        record.headers().add("id", (change.commit().lsn() + "-" + event.seq()).getBytes(UTF_8));
        if (event.replay()) {
            record.headers().add(REPLAY);
        }
        return record;
    }

    @Override
    public boolean needsTombstone(Event event) {
        return shape.op(event) == Change.Op.DELETE;
    }

    private byte[] envelope(Event event, Change change) {
        JsonBuffer out = new JsonBuffer(event.size() + 256);
        boolean fromMongo = shape.isFromMongo(event);
        byte[] before =
                fromMongo && change.op() == Change.Op.DELETE ? change.key().getBytes(UTF_8) : change.before();
        byte[] after = fromMongo && change.after() != null
                ? Documents.json(Documents.document(change)).getBytes(UTF_8)
                : change.after();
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
        out.append(place(event, change.table()).source());
        Change.Commit commit = change.commit();
        out.append(",\"txId\":" + (commit.xid() == 0 ? "null" : commit.xid()) + ",\"lsn\":" + commit.lsn()
                + ",\"ts_ms\":" + commit.millis() + "},\"op\":\"" + change.op().letter() + "\",\"ts_ms\":"
                + System.currentTimeMillis() + "}");
        return out.toBytes();
    }
}
