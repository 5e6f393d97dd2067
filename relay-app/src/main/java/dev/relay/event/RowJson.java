package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a mirrored row's JSON apart and puts it together again, keeping the spelling of every value. */
public final class RowJson {
    private RowJson() {}

    /** Each column's JSON, in order. Relay wrote the row, so there is no white space between its members. */
    public static Map<String, byte[]> split(byte[] row) {
        Map<String, byte[]> values = new LinkedHashMap<>();
        try (JsonParser parser = PgJson.FACTORY.createParser(row)) {
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; ) {
                parser.nextToken();
                int start = offset(parser);
                parser.skipChildren();
                String next = parser.nextFieldName();
                int end = offset(parser);
                if (next != null) {
                    do {
                        end--;
                    } while (row[end] != ',');
                }
                values.put(name, Arrays.copyOfRange(row, start, end));
                name = next;
            }
            return values;
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    private static int offset(JsonParser parser) {
        return (int) parser.currentTokenLocation().getByteOffset();
    }

    /** The row with more values, all in the order of its table's columns. */
    public static byte[] with(byte[] row, TableSchema schema, Map<String, byte[]> added) {
        Map<String, byte[]> values = split(row);
        values.putAll(added);
        JsonBuffer out = new JsonBuffer(row.length
                + added.values().stream().mapToInt(value -> value.length + 72).sum());
        out.append('{');
        for (Column column : schema.columns()) {
            byte[] value = values.get(column.name());
            if (value != null) {
                out.appendLabel(JsonBuffer.label(column.name()));
                out.append(value);
            }
        }
        out.append('}');
        return out.toBytes();
    }

    /** A value's JSON as text that PostgreSQL reads as the same value of this type. Null if it is NULL or absent. */
    public static @Nullable String input(PgType type, byte @Nullable [] json) {
        if (json == null || json[0] == 'n') {
            return null;
        }
        if (type.kind() == PgType.Kind.JSON) {
            return new String(json, UTF_8);
        }
        try (JsonParser parser = PgJson.FACTORY.createParser(json)) {
            if (parser.nextToken().isScalarValue()) {
                return parser.getText();
            }
            PgType element = type.element();
            if (element != null && (element.kind() == PgType.Kind.JSON || element.element() != null)) {
                return oneDimensionInput(element, parser, json);
            }
            String array = arrayInput(parser, element == null ? ',' : element.delimiter());
            return type.isVector() ? array.replaceAll("[{}\"]", "").replace(',', ' ') : array;
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    /** Like {@link #input}, for a column of a key. That is never NULL, so in a column of JSON, null is a value. */
    public static @Nullable String keyInput(PgType type, byte @Nullable [] json) {
        return json != null && type.kind() == PgType.Kind.JSON ? new String(json, UTF_8) : input(type, json);
    }

    /** Where an element may itself be an array, a nested array looks like a second dimension. It is likelier an element. */
    private static String oneDimensionInput(PgType element, JsonParser parser, byte[] json) throws IOException {
        StringJoiner items = new StringJoiner(",", "{", "}");
        for (JsonToken token = parser.nextToken(); !token.isStructEnd(); token = parser.nextToken()) {
            int start = offset(parser);
            parser.skipChildren().finishToken();
            int length = token.isNumeric() || token.isBoolean()
                    ? parser.getTextLength()
                    : (int) parser.currentLocation().getByteOffset() - start;
            String item = input(element, Arrays.copyOfRange(json, start, start + length));
            items.add(item == null ? "NULL" : quoted(item));
        }
        return items.toString();
    }

    private static String quoted(String element) {
        String array = Sql.array(Stream.of(element));
        return array.substring(1, array.length() - 1);
    }

    private static String arrayInput(JsonParser parser, char delimiter) throws IOException {
        StringJoiner items = new StringJoiner(String.valueOf(delimiter), "{", "}");
        for (JsonToken token = parser.nextToken(); !token.isStructEnd(); token = parser.nextToken()) {
            if (token.isStructStart()) {
                items.add(arrayInput(parser, delimiter));
            } else {
                items.add(token == JsonToken.VALUE_NULL ? "NULL" : quoted(parser.getText()));
            }
        }
        return items.toString();
    }
}
