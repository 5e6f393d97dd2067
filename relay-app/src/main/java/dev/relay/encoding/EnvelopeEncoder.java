package dev.relay.encoding;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import dev.relay.postgres.JsonBuffer;
import java.util.HashMap;
import java.util.Map;

/** A change as JSON, in an envelope like Debezium's. {@link Envelope} reads it back. One thread. */
final class EnvelopeEncoder implements Encoder {
    /** The fields of {@code source} that name each table. */
    private final Map<TableSchema, byte[]> sources = new HashMap<>();

    @Override
    public byte[] encode(ChangeEvent event) {
        JsonBuffer out = new JsonBuffer(RowEncoder.capacity(event) + 256);
        Row before = event.before();
        out.append("{\"before\":");
        if (before != null) {
            out.append(before.json());
        } else {
            // MongoDB sends only the key of a deleted document.
            out.append(event.op() == ChangeEvent.Op.DELETE && event.schema().isCollection() ? event.key() : "null");
        }
        out.append(",\"after\":");
        RowEncoder.write(event, out);
        for (int index = 0; index < event.unchanged().size(); index++) {
            out.append(index == 0 ? ",\"unchanged\":[" : ",");
            out.appendString(event.unchanged().get(index));
        }
        if (!event.isWhole()) {
            out.append(']');
        }
        out.append(sources.computeIfAbsent(event.schema(), EnvelopeEncoder::source));
        ChangeEvent.Commit commit = event.commit();
        out.append(",\"txId\":" + (commit.xid() == 0 ? "null" : commit.xid()) + ",\"lsn\":" + commit.lsn()
                + ",\"ts_ms\":" + commit.millis() + "},\"op\":\"" + event.op().letter() + "\",\"ts_ms\":"
                + System.currentTimeMillis() + "}");
        return out.toBytes();
    }

    private static byte[] source(TableSchema schema) {
        JsonBuffer out = new JsonBuffer(128);
        out.append(",\"source\":{\"db\":");
        out.appendString(schema.database());
        out.append(",\"schema\":");
        out.appendString(schema.table().schema());
        out.append(",\"table\":");
        out.appendString(schema.table().name());
        if (schema.isCollection()) {
            out.append(",\"collection\":");
            out.appendString(schema.table().name());
        }
        return out.toBytes();
    }
}
