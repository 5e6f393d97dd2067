package dev.relay.encoding.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.RecordMapping;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgJson;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The keys and values of Debezium's outbox event router. Columns are given by their index in the log. */
public final class OutboxFormat {
    /** The payload's name in an envelope, whatever its column's is. */
    public static final String PAYLOAD = "payload";

    private final DebeziumFormat format;
    private final TableSchema log;
    private final boolean expands;

    public OutboxFormat(DebeziumSettings settings, String pipeline, TableSchema log) {
        this.format = new DebeziumFormat(settings, pipeline);
        this.log = log;
        this.expands = settings.expandsPayload();
    }

    /** One column by itself. */
    public RecordMapping column(int index) {
        Column column = log.columns().get(index);
        TypeMapping mapping = format.mappingOrText(column);
        return new RecordMapping(mapping.type(), (event, out) -> {
            byte[] text = requireNonNull(event.after()).text(index);
            try {
                if (text == null) {
                    out.writeNull(mapping.type());
                } else {
                    mapping.fromText().write(new String(text, UTF_8), mapping.type(), out);
                }
            } catch (IllegalArgumentException | DateTimeException unfit) {
                throw new Unencodable("the column " + column.name() + " has a value that is not of its type");
            }
        });
    }

    /** The payload alone or, if the envelope has any fields, a struct of it and them. */
    public RecordMapping value(int payload, Map<String, Integer> envelope) {
        RecordMapping content = expands ? expanded(payload) : column(payload);
        if (envelope.isEmpty()) {
            return content;
        }
        List<RecordMapping> values = new ArrayList<>(List.of(content));
        List<Field> fields = new ArrayList<>(List.of(new Field(PAYLOAD, content.type())));
        envelope.forEach((name, index) -> {
            RecordMapping value = column(index);
            values.add(value);
            fields.add(new Field(name, value.type()));
        });
        DataType struct = DataType.struct(format.rowName(log), fields);
        return new RecordMapping(struct, (event, out) -> {
            out.start(struct, fields.size());
            for (int index = 0; index < fields.size(); index++) {
                out.field(fields.get(index));
                values.get(index).values().accept(event, out);
            }
            out.end(struct);
        });
    }

    /** Only an object or an array becomes JSON. The router leaves any other text a string. */
    private RecordMapping expanded(int index) {
        RecordMapping plain = column(index);
        return new RecordMapping(plain.type(), (event, out) -> {
            byte[] text = requireNonNull(event.after()).text(index);
            if (out instanceof JsonValueWriter json && text != null && isObjectOrArray(text)) {
                json.writeVerbatim(new String(text, UTF_8));
            } else {
                plain.values().accept(event, out);
            }
        });
    }

    private static boolean isObjectOrArray(byte[] text) {
        return text.length > 0 && (text[0] == '{' || text[0] == '[') && PgJson.isJson(text, 0, text.length);
    }
}
