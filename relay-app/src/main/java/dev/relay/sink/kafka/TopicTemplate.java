package dev.relay.sink.kafka;

import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A topic name with {@code {column}} in it wherever the row supplies a part.
 *
 * @param literals the text before, between and after the columns: one more than there are columns
 */
public record TopicTemplate(String text, List<String> literals, List<String> columns) {
    static final String RULE = "Kafka allows 1 to 249 of a-z A-Z 0-9 . _ -";

    private static final Pattern COLUMN = Pattern.compile("\\{([^{}]+)}");
    private static final Pattern LEGAL = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]{1,249}");

    static TopicTemplate parse(String text) {
        if (!isLegal(COLUMN.matcher(text).replaceAll("x"))) {
            throw new IllegalArgumentException("is not a topic name. " + RULE + ", and Relay adds {column}");
        }
        return new TopicTemplate(
                text,
                List.of(COLUMN.split(text, -1)),
                COLUMN.matcher(text).results().map(column -> column.group(1)).toList());
    }

    /** The name, given the value of its first, second… column. Null if one of them is. */
    @Nullable
    String fill(IntFunction<@Nullable String> values) {
        String name = literals.get(0);
        for (int index = 0; index < columns.size(); index++) {
            String part = values.apply(index);
            if (part == null) {
                return null;
            }
            name = name + part + literals.get(index + 1);
        }
        return name;
    }

    static boolean isLegal(String topic) {
        return LEGAL.matcher(topic).matches();
    }
}
