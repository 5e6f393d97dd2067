package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.Envelope;
import dev.relay.encoding.model.Encoding;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.JsonFields;
import dev.relay.postgres.TableName;
import java.io.UncheckedIOException;
import java.util.Arrays;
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

    /**
     * Comes before the JSON in each of these. Kafka Connect would take a bare object for a map, and one with values of two
     * types has no schema, which stops Debezium's sinks.
     */
    private static final byte[] JSON_MARK = "json:".getBytes(UTF_8);

    /** The value of a header that holds this JSON. */
    static byte[] jsonHeader(byte[] json) {
        byte[] value = Arrays.copyOf(JSON_MARK, JSON_MARK.length + json.length);
        System.arraycopy(json, 0, value, JSON_MARK.length, json.length);
        return value;
    }

    /** The value of the header {@link #TABLE}. */
    static byte[] tableHeader(TableName table) {
        JsonBuffer out = new JsonBuffer(64);
        out.append("{\"schema\":");
        out.appendString(table.schema());
        out.append(",\"table\":");
        out.appendString(table.name());
        out.append('}');
        return jsonHeader(out.toBytes());
    }

    /** Null for a tombstone, and for whatever else is no change in this encoding. */
    @Nullable
    Envelope read(ConsumerRecord<byte[], byte[]> record) {
        byte[] json = record.value() == null ? null : encoding.toJson(record.value());
        byte[] table = json(record, TABLE);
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

    /** Null if the record has no such header, or if its value is not one of {@link #jsonHeader}. */
    static byte @Nullable [] json(ConsumerRecord<byte[], byte[]> record, String name) {
        Header header = record.headers().lastHeader(name);
        byte[] value = header == null ? null : header.value();
        return value != null && Arrays.mismatch(value, JSON_MARK) == JSON_MARK.length
                ? Arrays.copyOfRange(value, JSON_MARK.length, value.length)
                : null;
    }
}
