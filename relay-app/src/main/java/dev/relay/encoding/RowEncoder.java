package dev.relay.encoding;

import dev.relay.event.ChangeEvent;
import dev.relay.event.EnrichedField;
import dev.relay.event.Row;
import dev.relay.postgres.JsonBuffer;

/** The new row and its enriched fields, as one JSON object. */
public final class RowEncoder implements Encoder {
    @Override
    public byte[] encode(ChangeEvent event) {
        JsonBuffer out = new JsonBuffer(capacity(event));
        write(event, out);
        return out.toBytes();
    }

    static int capacity(ChangeEvent event) {
        Row after = event.after();
        return (after == null ? 0 : after.size())
                + 32 * event.schema().columns().size()
                + 256 * event.fields().size();
    }

    static void write(ChangeEvent event, JsonBuffer out) {
        Row after = event.after();
        if (after == null) {
            out.append("null");
            return;
        }
        after.openJson(out);
        for (EnrichedField field : event.fields()) {
            out.appendLabel(field.slot().label());
            out.append(field.json());
        }
        out.append('}');
    }
}
