package dev.relay.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Parser;

/** Puts names, values and users' own SQL into statements. */
public final class Sql {
    private Sql() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String identifiers(Collection<String> names) {
        return names.stream().map(Sql::identifier).collect(joining(", "));
    }

    /** Means the same whatever {@code standard_conforming_strings} is. */
    public static String literal(String text) {
        String quoted = "'" + text.replace("'", "''") + "'";
        return text.contains("\\") ? "E" + quoted.replace("\\", "\\\\") : quoted;
    }

    /** For a script, which has no parameters: puts each value in place of a {@code %s}, as a literal or an array literal. */
    public static String withLiterals(String sql, @Nullable Object... values) {
        return sql.formatted(Stream.of(values).map(Sql::literalOf).toArray());
    }

    private static String literalOf(@Nullable Object value) {
        if (value instanceof TableName table) {
            return literal(table.schema()) + ", " + literal(table.name());
        }
        return value instanceof Collection<?> elements
                ? arrayLiteral(elements)
                : value instanceof String text ? literal(text) : String.valueOf(value);
    }

    public static String literalOrNull(@Nullable String text) {
        return text == null ? "null" : literal(text);
    }

    /** An array in PostgreSQL's input form, to bind as a parameter of any element type. */
    public static String array(Stream<String> elements) {
        return elements.map(Sql::arrayElement).collect(joining(",", "{", "}"));
    }

    public static String arrayLiteral(Collection<?> elements) {
        return literal(array(elements.stream().map(String::valueOf)));
    }

    static String arrayElement(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    /** A user's query or condition in parentheses, safe from its closing semicolon or comment. */
    public static String enclose(String sql) {
        StringBuilder kept = new StringBuilder();
        scan(sql, kept, ';', " ");
        return "(" + kept.toString().strip() + (sql.contains("--") ? "\n)" : ")");
    }

    /** Doubles each ? that is an operator, so that JDBC does not take it for a parameter. */
    public static String withoutParameters(String sql) {
        StringBuilder escaped = new StringBuilder();
        scan(sql, escaped, '?', "??");
        return escaped.toString();
    }

    /** Copies SQL, replacing a character wherever it stands outside quotes and comments. */
    private static void scan(String sql, StringBuilder out, char wanted, String replacement) {
        char[] text = sql.toCharArray();
        int at = 0;
        while (at < text.length) {
            int last = switch (text[at]) {
                case '\'' -> Parser.parseSingleQuotes(text, at, true);
                case '"' -> Parser.parseDoubleQuotes(text, at);
                case '$' -> Parser.parseDollarQuotes(text, at);
                case '-' -> Parser.parseLineComment(text, at);
                case '/' -> Parser.parseBlockComment(text, at);
                default -> at;
            };
            int end = Math.min(last + 1, text.length);
            out.append(text[at] == wanted ? replacement : sql.substring(at, end));
            at = end;
        }
    }

    /** Runs SQL that holds users' names or text, so neither Jdbi nor JDBC may look for parameters in it. */
    public static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        }
    }

    /** Like {@link #execute}, and returns the rows as text. */
    public static List<List<@Nullable String>> rows(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            ResultSet result = statement.executeQuery(sql);
            List<List<@Nullable String>> rows = new ArrayList<>();
            while (result.next()) {
                List<@Nullable String> row = new ArrayList<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        }
    }

    /** Runs a prepared statement, and reads its rows. For paths on which Jdbi's cost would show. */
    public static <T> List<T> list(
            Connection connection, String sql, Queries.RowReader<T> reader, @Nullable Object... arguments)
            throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int index = 0; index < arguments.length; index++) {
                statement.setObject(index + 1, arguments[index]);
            }
            List<T> rows = new ArrayList<>();
            for (ResultSet row = statement.executeQuery(); row.next(); ) {
                rows.add(reader.read(row));
            }
            return rows;
        }
    }

    /** The elements of a {@code bigint[]}. */
    public static List<Long> longs(Array array) throws SQLException {
        return List.of((Long[]) array.getArray());
    }

    /** The one value that a query gives, which must not be NULL. */
    public static String value(Connection connection, String sql) throws SQLException {
        return requireNonNull(rows(connection, sql).get(0).get(0));
    }

    /** Closes a connection that may be broken, in which case the server ends the session by itself. */
    public static void closeQuietly(Connection connection) {
        try {
            connection.close();
        } catch (SQLException alreadyBroken) {
            // Whatever broke it has been reported, or will be by the next call.
        }
    }
}
