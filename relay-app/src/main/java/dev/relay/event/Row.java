package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgText;
import dev.relay.postgres.PgType;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The values of a row or a document. Columns are given by their index in the schema. Immutable. */
public sealed interface Row permits TextRow, JsonRow, BsonRow {
    TableSchema schema();

    /** About how many bytes it holds. */
    int size();

    /** UTF-8 text that PostgreSQL reads as the column's value. Null if that is NULL or absent. */
    byte @Nullable [] input(int column);

    /** With the real values of a log's masked columns, for lookups on the primary. */
    default Row unmasked() {
        return this;
    }

    /** Every column's {@link #input}. */
    default byte[] @Nullable [] inputs() {
        return IntStream.range(0, schema().columns().size())
                .mapToObj(this::input)
                .toArray(byte[][]::new);
    }

    /** PostgreSQL's text of the columns whose JSON {@link dev.relay.postgres.PgJson#loses} something, by name. */
    default Map<String, String> exactTexts() {
        return Map.of();
    }

    /** Appends the column's value as {@code to_jsonb} gives it. */
    void writeJson(int column, JsonBuffer out);

    /** Appends the row as a JSON object, but for its closing brace, so that more fields can follow. */
    void openJson(JsonBuffer out);

    default byte[] json() {
        JsonBuffer out = new JsonBuffer(size() + 32 * schema().columns().size());
        openJson(out);
        out.append('}');
        return out.toBytes();
    }

    /** Like {@link #input}, but the same whatever the primary's settings are. */
    default byte @Nullable [] text(int column) {
        byte[] input = input(column);
        PgType type = schema().columns().get(column).type();
        return input != null && PgText.dependsOnSettings(type)
                ? PgText.canonical(type, new String(input, UTF_8)).getBytes(UTF_8)
                : input;
    }

    /** One column's text, or a JSON array of several. */
    default byte @Nullable [] text(List<Integer> columns) {
        return columns.size() == 1 ? text(columns.get(0)) : json(columns);
    }

    /** One column's JSON, or a JSON array of several. */
    default byte[] json(List<Integer> columns) {
        JsonBuffer out = new JsonBuffer(64);
        for (int column : columns) {
            if (columns.size() > 1) {
                out.append(out.size() == 0 ? '[' : ',');
            }
            writeJson(column, out);
        }
        if (columns.size() > 1) {
            out.append(']');
        }
        return out.toBytes();
    }

    /** A JSON object of these columns. */
    default byte[] object(List<Integer> columns) {
        JsonBuffer out = new JsonBuffer(64);
        out.append('{');
        for (int column : columns) {
            out.appendLabel(JsonBuffer.label(schema().columns().get(column).name()));
            writeJson(column, out);
        }
        out.append('}');
        return out.toBytes();
    }

    /** Each column's {@link #input}, or null if one is NULL. */
    default @Nullable List<String> inputs(List<Integer> columns) {
        String[] texts = new String[columns.size()];
        for (int index = 0; index < texts.length; index++) {
            byte[] input = input(columns.get(index));
            if (input == null) {
                return null;
            }
            texts[index] = new String(input, UTF_8);
        }
        return List.of(texts);
    }
}
