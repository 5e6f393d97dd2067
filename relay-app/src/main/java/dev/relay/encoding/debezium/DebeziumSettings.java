package dev.relay.encoding.debezium;

import static java.util.Map.entry;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Spelling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Pattern;

/** The connector's settings that Relay supports, with the connector's defaults. */
public record DebeziumSettings(Map<String, String> given) {
    public static final String PREFIX = "topic.prefix";
    public static final String UNKNOWN_TYPES = "include.unknown.datatypes";

    // These two are the outbox event router's.
    public static final String EMPTY_PAYLOAD = "route.tombstone.on.empty.payload";
    public static final String EXPAND_PAYLOAD = "table.expand.json.payload";

    private static final UUID RUN = UUID.randomUUID();
    private static final String CONTEXT = "__debezium.context.";

    private static final String SKIPPED = "skipped.operations";
    private static final Pattern OPERATIONS = Pattern.compile("none|[cudt](\\s*,\\s*[cudt])*");
    private static final Pattern TOPIC_PART = Pattern.compile("[a-zA-Z0-9._-]+");

    /** The first of each is the default. */
    private static final Map<String, List<String>> CHOICES = Map.ofEntries(
            entry("decimal.handling.mode", List.of("precise", "double", "string")),
            entry(
                    "time.precision.mode",
                    List.of(
                            "adaptive",
                            "adaptive_time_microseconds",
                            "connect",
                            "isostring",
                            "microseconds",
                            "nanoseconds")),
            entry("interval.handling.mode", List.of("numeric", "string")),
            entry("binary.handling.mode", List.of("bytes", "base64", "base64-url-safe", "hex")),
            entry("hstore.handling.mode", List.of("json", "map")),
            entry("tombstones.on.delete", List.of("true", "false")),
            entry(UNKNOWN_TYPES, List.of("false", "true")),
            entry("schema.name.adjustment.mode", List.of("none", "avro", "avro_unicode")),
            entry("field.name.adjustment.mode", List.of("none", "avro", "avro_unicode")),
            entry(EMPTY_PAYLOAD, List.of("false", "true")),
            entry(EXPAND_PAYLOAD, List.of("false", "true")),
            entry("extended.headers.enabled", List.of("true", "false")));

    public static Set<String> names() {
        Set<String> names = new TreeSet<>(CHOICES.keySet());
        names.addAll(List.of(PREFIX, SKIPPED));
        return names;
    }

    /** Why Relay refuses a setting, as the end of a sentence that begins with its name. */
    public static Optional<String> problem(String name, String value) {
        if (name.equals(PREFIX)) {
            return unless(TOPIC_PART.matcher(value).matches(), "may have only a-z A-Z 0-9 . _ -");
        }
        if (name.equals(SKIPPED)) {
            return unless(
                    OPERATIONS.matcher(normal(value)).matches(), "must be none, or some of c, u, d and t with commas");
        }
        List<String> choices = CHOICES.get(name);
        return choices == null
                ? Optional.of("is not a setting of Debezium that Relay supports. "
                        + Spelling.hint(name, List.copyOf(names())).replaceFirst("\\.$", ""))
                : unless(choices.contains(normal(value)), "must be one of " + String.join(", ", choices));
    }

    private static Optional<String> unless(boolean isRight, String problem) {
        return isRight ? Optional.empty() : Optional.of(problem);
    }

    private static String normal(String value) {
        return value.strip().toLowerCase(Locale.ROOT);
    }

    String choice(String name) {
        return normal(given.getOrDefault(name, requireNonNull(CHOICES.get(name)).get(0)));
    }

    private boolean isOn(String name) {
        return choice(name).equals("true");
    }

    boolean includesUnknownTypes() {
        return isOn(UNKNOWN_TYPES);
    }

    /** That is the connector's default, but it loses data, so here it has to be asked for. */
    boolean dropsUnknownTypes() {
        return given.containsKey(UNKNOWN_TYPES) && !includesUnknownTypes();
    }

    String prefix(String pipeline) {
        return given.getOrDefault(PREFIX, pipeline);
    }

    public boolean sendsTombstones() {
        return isOn("tombstones.on.delete");
    }

    public boolean emptyPayloadIsTombstone() {
        return isOn(EMPTY_PAYLOAD);
    }

    public boolean expandsPayload() {
        return isOn(EXPAND_PAYLOAD);
    }

    /** The headers that every record has, in order. */
    public Map<String, String> contextHeaders(String pipeline) {
        Map<String, String> headers = new LinkedHashMap<>();
        if (isOn("extended.headers.enabled")) {
            headers.put(CONTEXT + "connectorLogicalName", prefix(pipeline));
            headers.put(CONTEXT + "taskId", "0");
            headers.put(CONTEXT + "connectorName", SourceBlock.CONNECTOR);
            headers.put(CONTEXT + "runId", RUN.toString());
        }
        return headers;
    }

    /** The letters of the operations that are not sent. */
    public String skippedOperations() {
        return normal(given.getOrDefault(SKIPPED, "t")).replaceAll("none|[\\s,]", "");
    }
}
