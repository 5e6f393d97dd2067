package dev.relay.encoding.bson;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.io.NumberOutput;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.Moments;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.bson.BsonBinarySubType;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;

/**
 * The {@code _id} of a key, and back. It is one column's value, or else a sub-document of the columns; an array is
 * wrapped like that too, since an id cannot be one. JSON is its text, since an id can have no {@code $} name.
 */
public final class Ids {
    /** Makes a key of an id that no row can have. */
    private static final String STRAY = "_relay_stray";

    private static final JsonWriterSettings EXACT =
            JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();

    private final List<String> columns;
    private final Map<String, PgType> types;
    private final BsonValues values;
    private final boolean bare;

    /** A column without a type is text. */
    Ids(List<String> columns, Map<String, PgType> types, boolean textTimestamps) {
        this.columns = columns;
        this.types = types;
        this.values = new BsonValues(textTimestamps, true);
        PgType first = types.get(columns.get(0));
        this.bare = columns.size() == 1 && (first == null || first.element() == null);
    }

    /** Whether the id is the value of a column called {@code _id}, which then needs no field of its own. */
    boolean isColumnId() {
        return columns.equals(List.of(Write.ID));
    }

    public BsonValue ofKey(String key) {
        return key.startsWith("{\"" + STRAY + "\": ")
                ? requireNonNull(BsonDocument.parse(key).get(STRAY))
                : of(key.getBytes(UTF_8));
    }

    /** Takes the key's columns from a JSON object. */
    BsonValue of(byte[] row) {
        BsonValue[] parts = new BsonValue[columns.size()];
        Arrays.fill(parts, BsonNull.VALUE);
        try (JsonParser parser = PgJson.FACTORY.createParser(row)) {
            parser.nextToken();
            for (int found = 0; found < parts.length && parser.nextFieldName() != null; ) {
                int index = columns.indexOf(parser.currentName());
                parser.nextToken();
                int start = (int) parser.currentTokenLocation().getByteOffset();
                parser.skipChildren();
                if (index >= 0) {
                    parser.finishToken();
                    byte[] json = Arrays.copyOfRange(
                            row, start, (int) parser.currentLocation().getByteOffset());
                    PgType type = types.get(columns.get(index));
                    parts[index] =
                            isJson(index) ? new BsonString(new String(json, UTF_8)) : values.read(json, type, Map.of());
                    found++;
                }
            }
        } catch (IOException damaged) {
            throw new UncheckedIOException(damaged);
        }
        if (bare) {
            return parts[0];
        }
        BsonDocument id = new BsonDocument();
        for (int index = 0; index < parts.length; index++) {
            id.put(name(index), parts[index]);
        }
        return id;
    }

    private boolean isJson(int column) {
        PgType type = BsonValues.innermost(types.get(columns.get(column)));
        return type != null && type.kind() == PgType.Kind.JSON;
    }

    private String name(int column) {
        String name = columns.get(column);
        return name.startsWith("$") ? RowDocuments.RENAMED + name : name;
    }

    /** The key that has this id, spelled as capture spells it. Any other id gets a key that only {@link #ofKey} reads. */
    public String key(BsonValue id) {
        JsonBuffer out = new JsonBuffer(64);
        out.append('{');
        for (int index = 0; index < columns.size(); index++) {
            BsonValue part = bare || !id.isDocument() ? id : id.asDocument().get(name(index), BsonNull.VALUE);
            PgType type = BsonValues.innermost(types.get(columns.get(index)));
            out.appendLabel(JsonBuffer.label(columns.get(index)));
            if (isJson(index) && part.isString()) {
                byte[] json = part.asString().getValue().getBytes(UTF_8);
                PgJson.write(requireNonNull(type), json, 0, json.length, out);
            } else {
                spell(part, type == null ? PgType.TEXT : type, out);
            }
        }
        out.append('}');
        byte[] key = out.toBytes();
        try {
            if (comparable(of(key)).equals(comparable(id))) {
                return new String(key, UTF_8);
            }
        } catch (Unwritable stray) {
            // Relay cannot have written it.
        }
        return new BsonDocument(STRAY, id).toJson(EXACT);
    }

    private static void spell(BsonValue value, PgType type, JsonBuffer out) {
        switch (value.getBsonType()) {
            case ARRAY -> {
                out.append('[');
                for (int index = 0; index < value.asArray().size(); index++) {
                    out.append(index == 0 ? "" : ",");
                    spell(value.asArray().get(index), type, out);
                }
                out.append(']');
            }
            case INT32, INT64, DOUBLE, DECIMAL128 -> number(digits(value, type), type, out);
            case STRING -> {
                if (type.kind() == PgType.Kind.NUMERIC) {
                    number(value.asString().getValue(), type, out);
                } else {
                    out.appendString(value.asString().getValue());
                }
            }
            case BOOLEAN -> out.append(String.valueOf(value.asBoolean().getValue()));
            case DATE_TIME -> out.appendString(Moments.spell(value.asDateTime().getValue(), type.kind()));
            case BINARY ->
                out.appendString(
                        value.asBinary().getType() == BsonBinarySubType.UUID_STANDARD.getValue()
                                        && value.asBinary().getData().length == 16
                                ? value.asBinary().asUuid().toString()
                                : "\\x"
                                        + HexFormat.of()
                                                .formatHex(value.asBinary().getData()));
            default -> out.append("null");
        }
    }

    private static void number(String text, PgType type, JsonBuffer out) {
        byte[] utf8 = text.getBytes(UTF_8);
        PgJson.write(type, utf8, 0, utf8.length, out);
    }

    private static String digits(BsonValue number, PgType type) {
        String text = number.isDouble()
                ? NumberOutput.toString(number.asDouble().getValue(), true)
                : number.isDecimal128()
                        ? number.asDecimal128().getValue().toString()
                        : Long.toString(number.asNumber().longValue());
        if (text.endsWith("NaN") || text.endsWith("Infinity")) {
            return text;
        }
        BigDecimal exact = new BigDecimal(text);
        return (type.kind() == PgType.Kind.NUMERIC ? exact : exact.stripTrailingZeros()).toPlainString();
    }

    /** Something that is equal for ids that MongoDB takes for the same, such as 1, 1.0 and 1.00. */
    public static Object comparable(BsonValue id) {
        return switch (id.getBsonType()) {
            case INT32, INT64 -> BigDecimal.valueOf(id.asNumber().longValue()).stripTrailingZeros();
            case DOUBLE ->
                Double.isFinite(id.asDouble().getValue())
                        ? new BigDecimal(id.asDouble().getValue()).stripTrailingZeros()
                        : id;
            case DECIMAL128 ->
                id.asDecimal128().getValue().isFinite()
                        ? new BigDecimal(id.asDecimal128().getValue().toString()).stripTrailingZeros()
                        : id;
            case ARRAY -> id.asArray().stream().map(Ids::comparable).toList();
            case DOCUMENT ->
                id.asDocument().entrySet().stream()
                        .map(part -> Map.entry(part.getKey(), comparable(part.getValue())))
                        .toList();
            default -> id;
        };
    }
}
