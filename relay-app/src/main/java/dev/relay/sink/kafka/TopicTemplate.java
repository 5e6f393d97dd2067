package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.relay.event.Layout;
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

    /** A mirrored table's topic. A collection's database is also its schema. */
    String fill(Layout table) {
        return requireNonNull(fill(index -> switch (columns.get(index)) {
            case "schema" -> table.table().schema();
            case "db" -> table.database();
            case "cluster" -> table.cluster();
            default -> table.table().name();
        }));
    }

    boolean isFixed() {
        return columns.isEmpty();
    }

    /** Is the same for names that Kafka does not let exist side by side. */
    static String unified(String topic) {
        return topic.replace('.', '_');
    }

    static String collision(String other) {
        return "Kafka cannot have it beside " + other
                + ", since it takes . and _ for the same. Change one of the names";
    }

    static boolean isLegal(String topic) {
        return LEGAL.matcher(topic).matches();
    }
}
