package dev.relay.postgres;

import static java.util.stream.Collectors.joining;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A table's schema and name, exactly as the catalog spells them. */
public record TableName(String schema, String name) {
    private static final String PART = "(\"(?:[^\"]|\"\"){1,255}\"|[\\p{L}_][\\p{L}\\p{M}\\p{N}_$]*)";
    private static final Pattern QUALIFIED = Pattern.compile("(?:" + PART + "\\s*\\.\\s*)?" + PART);
    private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]*");
    private static final Pattern CAPITAL = Pattern.compile("[A-Z]");

    /** Reads a name as SQL does; the schema defaults to public. Throws IllegalArgumentException. */
    public static TableName parse(String text) {
        Matcher name = QUALIFIED.matcher(text.strip());
        if (!name.matches()) {
            throw new IllegalArgumentException("is not a table name as SQL writes it. Put double quotes round an "
                    + "unusual name, and single ones round the whole for YAML: '\"My Schema\".\"My Log\"'");
        }
        return new TableName(name.group(1) == null ? "public" : unquote(name.group(1)), unquote(name.group(2)));
    }

    /** The name that SQL means by an identifier: as it stands if quoted, else with ASCII letters in lower case. */
    public static String unquote(String identifier) {
        if (identifier.length() > 2 && identifier.startsWith("\"") && identifier.endsWith("\"")) {
            return identifier.substring(1, identifier.length() - 1).replace("\"\"", "\"");
        }
        return CAPITAL.matcher(identifier).replaceAll(capital -> capital.group().toLowerCase(Locale.ROOT));
    }

    public String sql() {
        return Sql.identifier(schema) + "." + Sql.identifier(name);
    }

    @Override
    public String toString() {
        return Stream.of(schema, name)
                .map(part -> PLAIN.matcher(part).matches() ? part : Sql.identifier(part))
                .collect(joining("."));
    }
}
