package dev.relay.event;

import dev.relay.postgres.JsonBuffer;
import org.jspecify.annotations.Nullable;

/** A log's row, which replication has staged as PostgreSQL's text of each column. */
record TextRow(LogFormat format, StagedRow staged) implements Row {
    @Override
    public TableSchema schema() {
        return format.schema();
    }

    @Override
    public int size() {
        return staged.data().length;
    }

    @Override
    public byte @Nullable [] input(int column) {
        return staged.bytes(column);
    }

    @Override
    public void writeJson(int column, JsonBuffer out) {
        staged.writeJson(column, schema().columns().get(column).type(), out);
    }

    @Override
    public void openJson(JsonBuffer out) {
        format.openJson(staged, out);
    }
}
