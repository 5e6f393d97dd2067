package dev.relay.faults.schemas;

import java.util.List;
import java.util.Set;

/** Awkward names, and SQL's quoting. */
final class Names {
    /** Kafka takes these in a topic's name, but SQL needs quotes round them or cuts them short when they grow. */
    static final List<String> TABLES_FIT_FOR_TOPICS =
            List.of("Order", "user", "line-items", "v1.2", "select", "CamelCase", "2024", "t".repeat(63));

    static final List<String> TABLES =
            List.of("order lines", "a\"b", "it's", "größe", "注文", "a%b_", "t;--", "$1", "a:b?", "back\\slash", "a*");

    static final List<String> SCHEMA_SUFFIXES = List.of(" Shop", "'s \"x\"", ".é", ":a?%s");

    static final List<String> COLUMNS = List.of(
            "order",
            "Group",
            "two words",
            "a\"b",
            "it's",
            "größe",
            "名前",
            "a.b",
            "$x",
            "100%",
            "%s",
            ":param",
            "what?",
            "back\\slash",
            "{brace}",
            "a,b",
            "1st",
            "_id",
            "op",
            "key",
            "before",
            "after",
            "t",
            "oid",
            "value",
            "line\nbreak",
            "c".repeat(63));

    private static final Set<String> RESERVED = Set.of("order", "user", "select");

    private Names() {}

    /** Quotes only where needed, to keep a printed script easy to read. */
    static String quote(String name) {
        return name.matches("[a-z][a-z0-9_]*") && !RESERVED.contains(name)
                ? name
                : '"' + name.replace("\"", "\"\"") + '"';
    }

    static String quote(String schema, String name) {
        return quote(schema) + "." + quote(name);
    }

    static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
