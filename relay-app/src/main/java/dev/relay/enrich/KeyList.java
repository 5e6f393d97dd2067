package dev.relay.enrich;

import static java.util.stream.Collectors.joining;

import dev.relay.postgres.Operators;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** SQL that hands a batch's keys to a statement, and matches them with each column's own operator and collation. */
record KeyList(List<Part> parts) {
    private static final long FIRST_USER_OID = 16_384;

    /**
     * One column of the key.
     *
     * @param column as SQL names it
     * @param type the column's
     * @param given what the events' text is read as
     */
    record Part(String column, PgType type, PgType given, Operators operators) {
        static Part of(Connection connection, String column, PgType type, PgType events) throws SQLException {
            Operators operators = Operators.of(connection, type.oid());
            // Built-in numbers, and dates, compare across their types. Any other key is read as the column's type, as
            // an outbox's text is.
            boolean comparable = operators.equals(Operators.BUILT_IN)
                    && events.oid() < FIRST_USER_OID
                    && events.category() == type.category()
                    && "ND".indexOf(type.category()) >= 0;
            return new Part(column, type, comparable ? events : type, operators);
        }
    }

    /** A FROM item called {@code relay_key}, with each key's number, from 1, in {@code n}. */
    String from() {
        // The keys travel as text, since UNNEST would flatten arrays and take composites apart.
        return "(select n, %s from unnest(%s) with ordinality given (%s, n) offset 0) relay_key"
                .formatted(
                        each(
                                index -> "k" + index + "::"
                                        + parts.get(index).given().name() + " as k" + index,
                                ", "),
                        each(index -> "?::text[]", ", "),
                        each(index -> "k" + index, ", "));
    }

    /** True of the rows that have the key. The cast leaves a domain behind, since one over an enum has no operators. */
    String matches() {
        return each(this::equality, " and ");
    }

    private String equality(int index) {
        Part part = parts.get(index);
        // A type with no B-tree operator class may still have an = on the search path.
        String equals = part.operators().equals(Operators.BUILT_IN)
                ? "="
                : part.operators().sql("=");
        return "%s::%s %s relay_key.k%d".formatted(part.column(), part.type().name(), equals, index);
    }

    boolean hasArrays() {
        return parts.stream().anyMatch(part -> part.type().element() != null);
    }

    /** Like {@link #matches}, for keys that were read from JSON, which does not say all of an array. */
    String matchesAsJson() {
        return each(this::equalityAsJson, " and ");
    }

    private String equalityAsJson(int index) {
        Part part = parts.get(index);
        PgType element = part.type().element();
        String key = "relay_key.k" + index;
        if (element == null) {
            return equality(index);
        }
        if (element.kind() == PgType.Kind.JSON
                || element.element() != null
                || part.type().isVector()) {
            return "to_jsonb(%s) = to_jsonb(%s)".formatted(part.column(), key);
        }
        // Arrays that differ only in their bounds are neighbours in an index, so this needs no scan.
        UnaryOperator<String> startingAt =
                lower -> """
                (select string_agg('[' || %2$s || ':' || %2$s + array_length(%1$s, d) - 1 || ']', '' order by d) || '=' || %1$s::text
                 from generate_series(1, array_ndims(%1$s)) d)::%3$s""".formatted(key, lower, part.type().name());
        return "%s::%s between %s and %s"
                .formatted(
                        part.column(),
                        part.type().name(),
                        startingAt.apply("(-2147483648)::int8"),
                        startingAt.apply("(2147483647 - array_length(%s, d))".formatted(key)));
    }

    private String each(IntFunction<String> part, String separator) {
        return IntStream.range(0, parts.size()).mapToObj(part).collect(joining(separator));
    }

    void bind(PreparedStatement statement, List<List<String>> keys) throws SQLException {
        for (int index = 0; index < parts.size(); index++) {
            int part = index;
            statement.setObject(part + 1, Sql.array(keys.stream().map(key -> key.get(part))), Types.OTHER);
        }
    }
}
