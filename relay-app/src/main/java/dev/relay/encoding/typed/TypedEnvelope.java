package dev.relay.encoding.typed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.DataType.Kind;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.ValueWriter;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Row;
import dev.relay.event.TableSchema;
import java.util.List;
import java.util.stream.Stream;

/** The envelope of the format {@code relay}, around one table's rows. */
final class TypedEnvelope {
    private static final DataType STRING = DataType.of(Kind.STRING);
    private static final DataType LONG = DataType.of(Kind.INT64);

    private static final List<Field> NAMES = Stream.of("db", "schema", "table")
            .map(name -> new Field(name, STRING))
            .toList();
    private static final Field XID = new Field("txId", LONG.optional(true));
    private static final Field LSN = new Field("lsn", LONG);
    private static final Field MILLIS = new Field("ts_ms", LONG);
    private static final Field SOURCE = new Field(
            "source",
            DataType.struct(
                    "relay.Source",
                    Stream.concat(NAMES.stream(), Stream.of(XID, LSN, MILLIS)).toList()));
    private static final Field UNCHANGED =
            new Field("unchanged", DataType.array(STRING).optional(true));
    private static final Field OP = new Field("op", STRING);

    private final StructMapping row;
    private final TypedFormat.Rows rows;
    private final List<byte[]> names;
    private final Field before;
    private final Field after;
    private final DataType type;

    TypedEnvelope(String name, TableSchema table, StructMapping row, TypedFormat.Rows rows) {
        this.row = row;
        this.rows = rows;
        this.names = Stream.of(
                        table.database(), table.table().schema(), table.table().name())
                .map(text -> text.getBytes(UTF_8))
                .toList();
        this.before = new Field("before", row.type().optional(true));
        this.after = new Field("after", before.type());
        this.type = DataType.struct(name, List.of(before, after, UNCHANGED, SOURCE, OP, MILLIS));
    }

    RecordMapping mapping() {
        return new RecordMapping(type, this::write);
    }

    private void write(ChangeEvent event, ValueWriter out) {
        out.start(type, type.fields().size());
        out.field(before);
        Row old = event.before();
        if (old == null) {
            out.writeNull(before.type());
        } else {
            row.write(before.type(), row.find(old.json()), out);
        }
        out.field(after);
        if (event.after() == null) {
            out.writeNull(after.type());
        } else {
            rows.write(event, after.type(), out);
        }
        writeUnchanged(event.unchanged(), out);
        writeSource(event.commit(), out);
        out.field(OP);
        out.writeString(STRING, String.valueOf(event.op().letter()));
        out.field(MILLIS);
        out.writeLong(LONG, System.currentTimeMillis());
        out.end(type);
    }

    private static void writeUnchanged(List<String> columns, ValueWriter out) {
        out.field(UNCHANGED);
        if (columns.isEmpty()) {
            out.writeNull(UNCHANGED.type());
            return;
        }
        out.start(UNCHANGED.type(), columns.size());
        for (String column : columns) {
            out.element();
            out.writeString(STRING, column);
        }
        out.end(UNCHANGED.type());
    }

    private void writeSource(ChangeEvent.Commit commit, ValueWriter out) {
        out.field(SOURCE);
        out.start(SOURCE.type(), SOURCE.type().fields().size());
        for (int index = 0; index < names.size(); index++) {
            out.field(NAMES.get(index));
            out.writeString(STRING, names.get(index), 0, names.get(index).length);
        }
        out.field(XID);
        if (commit.xid() == 0) {
            out.writeNull(XID.type());
        } else {
            out.writeLong(XID.type(), commit.xid());
        }
        out.field(LSN);
        out.writeLong(LONG, commit.lsn());
        out.field(MILLIS);
        out.writeLong(LONG, commit.millis());
        out.end(SOURCE.type());
    }
}
