package dev.relay.sink.kafka;

import dev.relay.config.Definition;
import dev.relay.config.Template;
import dev.relay.encoding.Encoders;
import dev.relay.encoding.debezium.DebeziumNames;
import dev.relay.event.TableSchema;
import java.util.List;
import java.util.regex.Pattern;

/** A topic name with {@code {column}} in it wherever the row supplies a part. If {@code sanitized}, a table's is made legal as Debezium does. */
public record TopicTemplate(Template template, boolean sanitized) implements Definition.Part {
    static final String RULE = "Kafka allows 1 to 249 of a-z A-Z 0-9 . _ -";

    private static final Pattern COLUMN = Pattern.compile("\\{([^{}]+)}");
    private static final Pattern LEGAL = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]{1,249}");

    static TopicTemplate parse(String text) {
        if (!isLegal(COLUMN.matcher(text).replaceAll("x"))) {
            throw new IllegalArgumentException("is not a topic name. " + RULE + ", and Relay adds {column}");
        }
        return new TopicTemplate(Template.parse(text, variable -> variable), false);
    }

    /** As {@code format: debezium} fills it. */
    TopicTemplate sanitizing() {
        return new TopicTemplate(template, true);
    }

    public String text() {
        return template.text();
    }

    @Override
    public Object definition() {
        return text();
    }

    List<String> columns() {
        return template.columns();
    }

    /** A mirrored table's topic. */
    String fill(TableSchema table) {
        String name = Encoders.name(template, table);
        return sanitized ? DebeziumNames.topic(name) : name;
    }

    boolean isFixed() {
        return columns().isEmpty();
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
