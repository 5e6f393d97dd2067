package dev.relay.config;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A schema and a table, or a database and a collection, in which {@code *} stands for any text. */
public record NamePattern(String text, Pattern schema, Pattern name) {
    public static final List<String> MONGO_OWN_DATABASES = List.of("admin", "config", "local");

    private static final Pattern MONGO_DATABASE = Pattern.compile("[^\\s\\x00/\\\\\"$]{1,63}");
    private static final String PART = "(\"(?:[^\"]|\"\"){1,255}\"|[^\".,\\s]{1,255})";
    private static final Pattern QUALIFIED = Pattern.compile("(?:" + PART + "\\.)?" + PART);

    /** Named as in SQL: folded to lower case unless quoted, and in public unless it says otherwise. */
    public static NamePattern parse(String text) {
        Matcher parts = QUALIFIED.matcher(text.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "is not schema.table, with * for any text. Put double quotes round an unusual name");
        }
        return new NamePattern(
                text.strip(), sqlPart(Objects.toString(parts.group(1), "public")), sqlPart(parts.group(2)));
    }

    /** Named as in MongoDB: case counts, and the first dot ends the database's name. */
    static NamePattern mongo(String text) {
        int dot = text.indexOf('.');
        if (dot < 1 || dot == text.length() - 1) {
            throw new IllegalArgumentException(
                    "is not database.collection, with * for any text. For a whole database, write it as shop.*");
        }
        String database = text.substring(0, dot);
        if (!MONGO_DATABASE.matcher(database).matches() || text.contains("\0")) {
            throw new IllegalArgumentException("has a name that MongoDB does not allow. Write it without quotes");
        }
        return new NamePattern(text, wildcard(database), wildcard(text.substring(dot + 1)));
    }

    private static Pattern sqlPart(String part) {
        String name = TableName.unquote(part);
        return part.startsWith("\"") ? Pattern.compile(name, Pattern.LITERAL) : wildcard(name);
    }

    static Pattern wildcard(String text) {
        return Pattern.compile(
                Stream.of(text.split("\\*+", -1)).map(Pattern::quote).collect(joining(".*")), Pattern.DOTALL);
    }

    public boolean matches(TableName table) {
        return schema.matcher(table.schema()).matches()
                && name.matcher(table.name()).matches();
    }

    /** Patterns have no equality of their own, and a file that is read again must equal itself. */
    @Override
    public boolean equals(Object other) {
        return other instanceof NamePattern that && text.equals(that.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
