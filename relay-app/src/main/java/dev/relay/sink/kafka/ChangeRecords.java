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

/** Turns a mirror's changes into records, in Debezium's envelope. */
record ChangeRecords(KafkaSinkConfig config, ChangeShape shape) implements KafkaRecords {
    @Override
    public @Nullable String topic(Event event) {
        TableName table = shape.table(event);
        return config.topic().fill(index -> switch (config.topic().columns().get(index)) {
            case "schema" -> table.schema();
            case "db" -> database(event);
            case "cluster" -> layout(event).cluster();
            default -> table.name();
        });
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
        if (after == null) {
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
        out.append(change.isWhole() ? ",\"source\":{\"db\":" : "],\"source\":{\"db\":");
        out.appendString(database(event));
        out.append(",\"schema\":");
        out.appendString(change.table().schema());
        out.append(",\"table\":");
        out.appendString(change.table().name());
        if (fromMongo) {
            out.append(",\"collection\":");
            out.appendString(change.table().name());
        }
        Change.Commit commit = change.commit();
        out.append(",\"txId\":" + (commit.xid() == 0 ? "null" : commit.xid()) + ",\"lsn\":" + commit.lsn()
                + ",\"ts_ms\":" + commit.millis() + "},\"op\":\"" + change.op().letter() + "\",\"ts_ms\":"
                + System.currentTimeMillis() + "}");
        return out.toBytes();
    }
}
