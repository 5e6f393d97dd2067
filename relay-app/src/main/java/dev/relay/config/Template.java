package dev.relay.config;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Text with {@code {column}} in it wherever the event supplies a part. A doubled brace stands for one.
 *
 * @param text as written, with the names of variables in place of their values, which may be secrets
 * @param literals the text before, between and after the columns: one more than there are columns
 */
public record Template(String text, List<String> literals, List<String> columns) {
    private static final Pattern TOKEN = Pattern.compile(
            "(?<variable>\\$\\$\\{|\\$\\{[^}]*}?)|(?<doubled>\\{\\{|}})|\\{(?<column>[^{}]+)}|(?<lone>[{}])|[^{}$]+|\\$");

    /** Each {@code ${NAME}} is given to the function. Its result is literal text, even if it holds braces. */
    public static Template parse(String written, UnaryOperator<String> variables) {
        StringBuilder text = new StringBuilder();
        StringBuilder literal = new StringBuilder();
        List<String> literals = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        Matcher token = TOKEN.matcher(written);
        while (token.find()) {
            String part = token.group();
            if (token.group("lone") != null) {
                throw new IllegalArgumentException(
                        "has a brace that is not part of a {column}. Write {{ or }} for the character");
            } else if (token.group("column") != null) {
                columns.add(token.group("column"));
                literals.add(literal.toString());
                literal.setLength(0);
            } else if (token.group("variable") != null) {
                literal.append(variables.apply(part));
                // A variable's default may be a secret too.
                part = part.replaceFirst("(?s):-.*", "}");
            } else {
                literal.append(token.group("doubled") == null ? part : part.substring(1));
            }
            text.append(part);
        }
        literals.add(literal.toString());
        return new Template(text.toString(), List.copyOf(literals), List.copyOf(columns));
    }

    /** Why a mirror cannot fill these parts of a sink's setting, as the end of the sentence "this sink …". */
    public static Optional<String> mirrorError(String setting, List<String> parts, SourceConfig source) {
        if (!source.hasColumns() && parts.contains("cluster")) {
            return Optional.of(
                    "has {cluster} in its " + setting + ", which is for a tables source. Use {db} and {collection}");
        }
        return Set.of("schema", "table", "db", "collection", "cluster").containsAll(parts)
                ? Optional.empty()
                : Optional.of("has a " + setting
                        + " with a part that changes lack. Use {schema} and {table}, or {db} and {collection}");
    }

    /** The text, given the value of its first, second… column. Null if one of them is. */
    public @Nullable String fill(IntFunction<@Nullable String> values) {
        String filled = literals.get(0);
        for (int index = 0; index < columns.size(); index++) {
            String part = values.apply(index);
            if (part == null) {
                return null;
            }
            filled = filled + part + literals.get(index + 1);
        }
        return filled;
    }

    @Override
    public String toString() {
        return text;
    }
}
