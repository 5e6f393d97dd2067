package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.relay.postgres.JsonBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A mirrored table's row, which capture has staged as a JSON object. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record JsonRow(TableSchema schema, byte[] json, Map<String, String> exactTexts) implements Row {
    public JsonRow(TableSchema schema, byte[] json) {
        this(schema, json, Map.of());
    }

    @Override
    public int size() {
        return json.length;
    }

    @Override
    public byte @Nullable [] input(int column) {
        return input(schema.columns().get(column), value(column));
    }

    @Override
    public byte[] @Nullable [] inputs() {
        Map<String, byte[]> values = RowJson.split(json);
        return schema.columns().stream()
                .map(column -> input(column, values.get(column.name())))
                .toArray(byte[][]::new);
    }

    private byte @Nullable [] input(Column column, byte @Nullable [] value) {
        String exact = exactTexts.get(column.name());
        String input = exact == null ? RowJson.input(column.type(), value) : exact;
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
