package dev.relay.encoding.debezium;

import static dev.relay.encoding.model.DataType.Kind.STRING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.ValueWriter;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What {@code hstore.handling.mode} makes of an hstore. */
final class Hstores {
    private static final String QUOTED = "\"((?:[^\"\\\\]++|\\\\.)*+)\"";
    private static final Pattern PAIR = Pattern.compile(QUOTED + "=>(?:NULL|" + QUOTED + ")");
    private static final Pattern ESCAPE = Pattern.compile("\\\\(.)");

    private static final DataType VALUE = DataType.of(STRING).optional(true);
    private static final DataType MAP = DataType.map(VALUE);

    private Hstores() {}

    static TypeMapping mapping(String mode) {
        if (mode.equals("map")) {
            return TypeMapping.of(MAP, "", Hstores::write);
        }
        return TypeMapping.of(TypeMapping.logical(STRING, "data.Json"), "", (text, type, out) -> {
            JsonValueWriter json = new JsonValueWriter();
            write(text, MAP, json);
            out.writeString(type, new String(json.finish(), UTF_8));
        });
    }

    private static void write(String text, DataType type, ValueWriter out) {
        // Debezium's entries are in the order of a HashMap, which shows where the JSON is a string.
        Map<String, @Nullable String> entries = new HashMap<>();
        PAIR.matcher(text)
                .results()
                .forEach(pair ->
                        entries.put(unescape(pair.group(1)), pair.group(2) == null ? null : unescape(pair.group(2))));
        out.start(type, entries.size());
        entries.forEach((key, value) -> {
            out.entry(key);
            if (value == null) {
                out.writeNull(VALUE);
            } else {
                out.writeString(VALUE, value);
            }
        });
        out.end(type);
    }

    private static String unescape(String text) {
        return ESCAPE.matcher(text).replaceAll("$1");
    }
}
