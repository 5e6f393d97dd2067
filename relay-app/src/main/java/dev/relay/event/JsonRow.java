package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.relay.postgres.JsonBuffer;
import org.jspecify.annotations.Nullable;

/** A mirrored table's row, which capture has staged as a JSON object. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record JsonRow(TableSchema schema, byte[] json) implements Row {
    @Override
    public int size() {
        return json.length;
    }

    @Override
    public byte @Nullable [] input(int column) {
        String input = RowJson.input(schema.columns().get(column).type(), value(column));
        return input == null ? null : input.getBytes(UTF_8);
    }

    @Override
    public void writeJson(int column, JsonBuffer out) {
        out.append(requireNonNullElse(value(column), "null".getBytes(UTF_8)));
    }

    private byte @Nullable [] value(int column) {
        return RowJson.split(json).get(schema.columns().get(column).name());
    }

    @Override
    public void openJson(JsonBuffer out) {
        out.append(json, 0, json.length - 1);
    }
}
