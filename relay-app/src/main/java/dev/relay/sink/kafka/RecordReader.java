package dev.relay.sink.kafka;

import dev.relay.encoding.Envelope;
import dev.relay.encoding.model.Encoding;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.TableName;
import java.io.UncheckedIOException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads a mirror's record back, in any format. What a format's key and value do not say, headers do. */
record RecordReader(Encoding encoding) {
    /** The table of a row that has no envelope. */
    static final String TABLE = "relay_table";

    /** The row's key as JSON, where the record's key is something else. */
    static final String KEY = "relay_key";

    /** The key of the row that an update replaces, in a table whose records have no keys. */
    static final String REPLACED_KEY = "relay_replaced_key";

    /** The value of the header {@link #TABLE}. */
    static byte[] tableHeader(TableName table) {
        JsonBuffer out = new JsonBuffer(64);
        out.append("{\"schema\":");
        out.appendString(table.schema());
        out.append(",\"table\":");
        out.appendString(table.name());
        out.append('}');
        return out.toBytes();
    }

    /** Null for a tombstone, and for whatever else is no change in this encoding. */
    @Nullable
    Envelope read(ConsumerRecord<byte[], byte[]> record) {
        byte[] json = record.value() == null ? null : encoding.toJson(record.value());
        byte[] table = header(record, TABLE);
        if (json == null || table == null) {
            return Envelope.parse(json);
        }
        try {
            String schema = JsonFields.text(table, "schema");
            String name = JsonFields.text(table, "table");
            return schema == null || name == null ? null : new Envelope(null, new TableName(schema, name), json, false);
        } catch (UncheckedIOException notRelays) {
            return null;
        }
    }

    static byte @Nullable [] header(ConsumerRecord<byte[], byte[]> record, String name) {
        Header header = record.headers().lastHeader(name);
        return header == null ? null : header.value();
    }
}
