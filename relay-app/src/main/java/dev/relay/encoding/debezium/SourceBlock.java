package dev.relay.encoding.debezium;

import static dev.relay.encoding.model.DataType.Kind.INT64;
import static dev.relay.encoding.model.DataType.Kind.STRING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.TableSchema;
import java.util.List;

/** The member {@code source} of one table's envelopes. */
final class SourceBlock {
    static final String CONNECTOR = "postgresql";

    static final DataType TEXT = DataType.of(STRING);
    static final DataType NUMBER = DataType.of(INT64);

    /** The release whose records these are. Consumers such as Debezium's own sinks look at it. */
    private static final byte[] VERSION_TEXT = bytes("3.7.1.Final");

    private static final byte[] CONNECTOR_TEXT = bytes(CONNECTOR);
    private static final byte[] TRUE = bytes("true");
    private static final byte[] FALSE = bytes("false");

    private static final Field VERSION = new Field("version", TEXT);
    private static final Field KIND = new Field("connector", TEXT);
    private static final Field NAME = new Field("name", TEXT);
    private static final Field MILLIS = new Field("ts_ms", NUMBER);
    private static final Field SNAPSHOT = new Field(
            "snapshot",
            TypeMapping.logical(STRING, "data.Enum")
                    .with(
                            "allowed",
                            "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
                    .optional(true)
                    .withDefault("\"false\""));
    private static final Field DATABASE = new Field("db", TEXT);
    private static final Field SEQUENCE = new Field("sequence", TEXT.optional(true));
    static final Field MICROS = new Field("ts_us", NUMBER.optional(true));
    static final Field NANOS = new Field("ts_ns", NUMBER.optional(true));
    private static final Field SCHEMA = new Field("schema", TEXT);
    private static final Field TABLE = new Field("table", TEXT);
    private static final Field XID = new Field("txId", NUMBER.optional(true));
    private static final Field LSN = new Field("lsn", NUMBER.optional(true));
    private static final Field XMIN = new Field("xmin", NUMBER.optional(true));
    private static final Field ORIGIN = new Field("origin", TEXT.optional(true));
    private static final Field ORIGIN_LSN = new Field("origin_lsn", NUMBER.optional(true));

    static final DataType TYPE = DataType.struct(
                    "",
                    List.of(
                            VERSION,
                            KIND,
                            NAME,
                            MILLIS,
                            SNAPSHOT,
                            DATABASE,
                            SEQUENCE,
                            MICROS,
                            NANOS,
                            SCHEMA,
                            TABLE,
                            XID,
                            LSN,
                            XMIN,
                            ORIGIN,
                            ORIGIN_LSN))
            .named("io.debezium.connector.postgresql.Source", 1);

    private final byte[] prefix;
    private final byte[] database;
    private final byte[] schema;
    private final byte[] table;

    SourceBlock(String prefix, TableSchema table) {
        this.prefix = bytes(prefix);
        this.database = bytes(table.database());
        this.schema = bytes(table.table().schema());
        this.table = bytes(table.table().name());
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    void write(ChangeEvent event, ValueWriter out) {
        ChangeEvent.Commit commit = event.commit();
        out.start(TYPE, TYPE.fields().size());
        text(VERSION, VERSION_TEXT, out);
        text(KIND, CONNECTOR_TEXT, out);
        text(NAME, prefix, out);
        number(MILLIS, commit.millis(), out);
        text(SNAPSHOT, event.op() == ChangeEvent.Op.READ ? TRUE : FALSE, out);
        text(DATABASE, database, out);
        // Consumers drop a change whose sequence is not above the last, so those of one transaction must differ.
        text(SEQUENCE, bytes("[\"" + commit.lsn() + "\",\"" + event.seq() + "\"]"), out);
        number(MICROS, commit.millis() * 1_000, out);
        number(NANOS, commit.millis() * 1_000_000, out);
        text(SCHEMA, schema, out);
        text(TABLE, table, out);
        if (commit.xid() == 0) {
            none(XID, out);
        } else {
            number(XID, commit.xid(), out);
        }
        number(LSN, commit.lsn(), out);
        none(XMIN, out);
        none(ORIGIN, out);
        none(ORIGIN_LSN, out);
        out.end(TYPE);
    }

    static void text(Field field, byte[] utf8, ValueWriter out) {
        out.field(field);
        out.writeString(field.type(), utf8, 0, utf8.length);
    }

    static void number(Field field, long value, ValueWriter out) {
        out.field(field);
        out.writeLong(field.type(), value);
    }

    static void none(Field field, ValueWriter out) {
        out.field(field);
        out.writeNull(field.type());
    }
}
