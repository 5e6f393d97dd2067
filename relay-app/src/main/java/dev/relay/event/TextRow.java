package dev.relay.event;

import dev.relay.config.Mask;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import org.jspecify.annotations.Nullable;

/** A log's row, which replication has staged as PostgreSQL's text of each column. {@code masked} is how sinks see it. */
record TextRow(LogFormat format, StagedRow staged, boolean masked) implements Row {
    @Override
    public TableSchema schema() {
        return masked ? format.published() : format.schema();
    }

    @Override
    public int size() {
        return staged.data().length;
    }

    @Override
    public byte @Nullable [] input(int column) {
        Mask mask = maskOf(column);
        if (mask == null) {
            return staged.bytes(column);
        }
        byte[] text = unmasked().text(column);
        return text == null ? null : mask.apply(text, format.maskKey());
    }

    private @Nullable Mask maskOf(int column) {
        return masked ? format.columns().get(column).mask() : null;
    }

    @Override
    public Row unmasked() {
        return new TextRow(format, staged, false);
    }

    @Override
    public void writeJson(int column, JsonBuffer out) {
        byte[] mask = maskOf(column) == null ? null : input(column);
        if (mask == null) {
            staged.writeJson(column, schema().columns().get(column).type(), out);
        } else {
            PgJson.write(PgType.TEXT, mask, 0, mask.length, out);
        }
    }

    @Override
    public void openJson(JsonBuffer out) {
        format.openJson(this, out);
    }
}
