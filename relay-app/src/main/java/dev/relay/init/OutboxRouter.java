package dev.relay.init;

import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.init.Converter.Kind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Debezium's outbox event router, whose settings start with the prefix, as a log source and its sink. */
record OutboxRouter(ConnectorSettings settings, String prefix) {
    private static final Pattern WHOLE_VALUE = Pattern.compile("\\^?\\((?:\\?<(\\w+)>)?\\.[*+]\\)\\$?");

    private String field(String setting, String otherwise) {
        return settings.take(prefix + setting).orElse(otherwise);
    }

    /** The source's {@code key} and {@code id}. */
    String source() {
        return "key: %s\nid: %s\n"
                .formatted(
                        YamlText.words(List.of(field("table.field.event.key", "aggregateid"))),
                        YamlText.words(List.of(field("table.field.event.id", "id"))));
    }

    /** A template of Relay's. */
    String topic() {
        String column = "{" + field("route.by.field", "aggregatetype") + "}";
        String replacement = field("route.topic.replacement", "outbox.event.${routedByValue}");
        Matcher regex = WHOLE_VALUE.matcher(field("route.topic.regex", "(?<routedByValue>.*)"));
        String group = regex.matches() ? "\\$[01]|\\$\\{" + regex.group(1) + "}" : "\\$\\d|\\$\\{\\w+}";
        if (!regex.matches()) {
            settings.lose(prefix + "route.topic.regex", "a topic's name takes the whole of the column " + column);
        }
        return settings.template("topic", replacement.replaceAll(group, Matcher.quoteReplacement(column)), "topic");
    }

    /** The sink's keys that say what a record holds. */
    String records(Converter key, Converter value) {
        // The router reads these, but they change nothing that Relay would do otherwise.
        List.of("table.field.event.type", "table.op.invalid.behavior", "table.field.additional.missing")
                .forEach(setting -> settings.take(prefix + setting));
        boolean expands = settings.takeFlag(prefix + DebeziumSettings.EXPAND_PAYLOAD, false);
        boolean typed = expands ? value.kind() == Kind.JSON : value.kind() != Kind.RAW && value.kind() != Kind.OTHER;
        if (typed && expands) {
            settings.offer(DebeziumSettings.EXPAND_PAYLOAD, "true");
        }
        String tombstones = prefix + DebeziumSettings.EMPTY_PAYLOAD;
        if (typed) {
            settings.take(tombstones).ifPresent(given -> settings.offer(DebeziumSettings.EMPTY_PAYLOAD, given));
        } else if (settings.takeFlag(tombstones, false)) {
            settings.lose(tombstones, "a NULL is a tombstone, but empty text is sent as it is");
        }
        if (value.kind() == Kind.OTHER) {
            settings.lose(value.setting(), "Relay sends the payload as it is stored");
        } else if (expands && value.kind() != Kind.JSON) {
            settings.lose(
                    prefix + DebeziumSettings.EXPAND_PAYLOAD,
                    "Relay infers no schema from a payload, and sends its JSON as it is stored");
        } else if (expands
                && !field("table.json.payload.null.behavior", "ignore").equalsIgnoreCase("optional_bytes")) {
            settings.note("Debezium leaves a payload's null members out when it expands it. Relay keeps them.");
        }
        return "value: " + YamlText.value(field("table.field.event.payload", "payload")) + "\n"
                + (typed ? "format: debezium\n" + value.yaml() : "")
                + keyFormat(key, value, typed)
                + additionalFields(typed)
                + settings.take(prefix + "table.field.event.timestamp")
                        .map(column -> "timestamp: " + YamlText.value(column) + "\n")
                        .orElse("");
    }

    /** A typed value's encoding is also the key's, unless the key is to be a plain string. */
    private String keyFormat(Converter key, Converter value, boolean typed) {
        if (typed && key.kind() == value.kind()) {
            return "";
        }
        if (!typed && key.kind() == Kind.JSON) {
            return "key_format: json\n";
        }
        if (key.kind() != Kind.RAW) {
            settings.lose(key.setting(), "Relay writes this key as plain text, so keys and partitions will change");
        }
        return typed ? "key_format: string\n" : "";
    }

    /** Each is {@code column:place} or {@code column:place:name}. Only a typed value can have an envelope. */
    private String additionalFields(boolean typed) {
        String setting = prefix + "table.fields.additional.placement";
        Map<String, String> envelope = new LinkedHashMap<>();
        Map<String, String> headers = new LinkedHashMap<>();
        String partition = "";
        for (String placement : settings.takeList(setting)) {
            String[] parts = placement.split("\\s*:\\s*", -1);
            String place = parts.length > 1 ? parts[1].toLowerCase(Locale.ROOT) : "";
            String name = parts[parts.length == 3 ? 2 : 0];
            if (place.equals("header") && !name.equals("id")) {
                headers.put(name, YamlText.word(parts[0]));
            } else if (place.equals("envelope") && typed) {
                envelope.put(name, YamlText.word(parts[0]));
            } else if (place.equals("partition")) {
                partition = "partition: " + YamlText.value(parts[0]) + "\n";
            } else {
                settings.lose(
                        setting,
                        placement + " is left out, since "
                                + switch (place) {
                                    case "header" -> "Relay writes the header id itself";
                                    case "envelope" -> "this payload is sent as it is stored";
                                    default -> "it names no header, envelope or partition";
                                });
            }
        }
        return YamlText.mapping("envelope", envelope) + YamlText.mapping("headers", headers) + partition;
    }
}
