package dev.relay.encoding.debezium;

import static java.util.Map.entry;

import dev.relay.event.Column;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The default that Debezium puts in a column's schema. It is part of a key's bytes where keys carry their schema. */
final class ColumnDefaults {
    private static final Pattern COMPUTED = Pattern.compile(
            "\\(?[\\w.]+\\(.*\\)|(?:current_(?:timestamp|time|date)|localtime|localtimestamp)$",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern LITERAL = Pattern.compile("'((?:[^']++|'')*+)'");

    /** The types that get a default, by OID, each with what stands for a computed one such as {@code now()}. */
    private static final Map<Integer, String> PLACEHOLDERS = Map.ofEntries(
            entry(16, "false"),
            entry(20, "0"),
            entry(21, "0"),
            entry(23, "0"),
            entry(25, ""),
            entry(114, "{}"),
            entry(142, ""),
            entry(700, "0"),
            entry(701, "0"),
            entry(1042, ""),
            entry(1043, ""),
            entry(1082, "1970-01-01"),
            entry(1083, "00:00:00"),
            entry(1114, "1970-01-01 00:00:00"),
            entry(1184, "1970-01-01 00:00:00+00"),
            entry(1186, "00:00:00"),
            entry(1560, "0"),
            entry(1562, "0"),
            entry(1700, "0.0"),
            entry(2950, "00000000-0000-0000-0000-000000000000"),
            entry(3802, "{}"));

    private ColumnDefaults() {}

    /** As the text of a value. Null if the column has none that Debezium shows. */
    static @Nullable String text(Column column) {
        String sql = column.defaultSql();
        String placeholder = PLACEHOLDERS.get((int) column.type().oid());
        if (sql == null
                || sql.startsWith("NULL::")
                || (placeholder == null && column.type().category() != 'E')) {
            return null;
        }
        if (COMPUTED.matcher(sql).lookingAt()) {
            return placeholder;
        }
        Matcher literal = LITERAL.matcher(sql);
        return literal.find() ? literal.group(1).replace("''", "'") : sql;
    }
}
