package dev.relay.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the text form of arrays. */
public final class PgArrays {
    private static final int MAX_DIMENSIONS = 6;
    private static final Pattern NEEDS_QUOTES = Pattern.compile("(?i)^(?:null)?$|[\\s\"\\\\{},]");

    /** An array, or one of its elements. */
    public sealed interface Node {}

    public record Items(List<Node> items) implements Node {}

    public record Element(@Nullable String text) implements Node {}

    private final String text;
    private final char delimiter;
    private int at;

    private PgArrays(String text, char delimiter) {
        this.text = text;
        this.delimiter = delimiter;
        // Bounds such as [0:2]= are left behind, as to_jsonb leaves them.
        this.at = text.startsWith("[") ? text.indexOf('=') + 1 : 0;
    }

    /** Empty if the text is no array. */
    public static Optional<Items> parse(PgType type, String text) {
        if (type.isVector()) {
            return Optional.of(new Items(Arrays.stream(text.split(" ", -1))
                    .filter(item -> !item.isEmpty())
                    .<Node>map(Element::new)
                    .toList()));
        }
        PgArrays parser = new PgArrays(text, requireNonNull(type.element()).delimiter());
        try {
            Items items = parser.items(1);
            return parser.at == text.length() ? Optional.of(items) : Optional.empty();
        } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
            return Optional.empty();
        }
    }

    /** The array's text with each element changed, and quoted as PostgreSQL would. Text that is no array stays. */
    static String rewrite(PgType type, String text, UnaryOperator<String> change) {
        return parse(type, text)
                .map(items -> text.substring(0, text.indexOf('{')) + write(items, change))
                .orElse(text);
    }

    private static String write(Node node, UnaryOperator<String> change) {
        if (node instanceof Items array) {
            return array.items().stream().map(item -> write(item, change)).collect(joining(",", "{", "}"));
        }
        String value = ((Element) node).text();
        if (value == null) {
            return "NULL";
        }
        String changed = change.apply(value);
        return NEEDS_QUOTES.matcher(changed).find() ? Sql.arrayElement(changed) : changed;
    }

    private Items items(int dimension) {
        if (text.charAt(at++) != '{' || dimension > MAX_DIMENSIONS) {
            throw new IllegalArgumentException();
        }
        List<Node> items = new ArrayList<>();
        while (text.charAt(at) != '}') {
            if (!items.isEmpty() && text.charAt(at++) != delimiter) {
                throw new IllegalArgumentException();
            }
            items.add(
                    switch (text.charAt(at)) {
                        case '{' -> items(dimension + 1);
                        case '"' -> quoted();
                        default -> bare();
                    });
        }
        at++;
        return new Items(items);
    }

    private Element quoted() {
        StringBuilder value = new StringBuilder();
        for (at++; text.charAt(at) != '"'; at++) {
            value.append(text.charAt(text.charAt(at) == '\\' ? ++at : at));
        }
        at++;
        return new Element(value.toString());
    }

    private Element bare() {
        int start = at;
        while (text.charAt(at) != delimiter && text.charAt(at) != '}') {
            at++;
        }
        String value = text.substring(start, at);
        return new Element(value.equals("NULL") ? null : value);
    }
}
