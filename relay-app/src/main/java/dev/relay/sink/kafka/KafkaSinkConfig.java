package dev.relay.sink.kafka;

import dev.relay.config.Definition;
import dev.relay.config.LogSource;
import dev.relay.config.MongoSource;
import dev.relay.config.Setting;
import dev.relay.config.SinkConfig;
import dev.relay.config.SinkType;
import dev.relay.config.SourceConfig;
import dev.relay.event.EventStream;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A Kafka sink.
 *
 * @param value the column whose text or bytes are the record's value, or null for the event as JSON
 */
public record KafkaSinkConfig(
        String name,
        @Nullable String where,
        String brokers,
        TopicTemplate topic,
        @Nullable String value,
        Map<String, HeaderValue> headers,
        boolean jsonKey,
        boolean fencing,
        Map<String, String> properties)
        implements Connector {

    public static final SinkType<Connector> TYPE = new SinkType<>("kafka", KafkaSinkConfig::read);

    public static final List<String> KEYS = List.of(
            "type", "name", "where", "brokers", "topic", "value", "headers", "key_format", "fencing", "properties");

    private static final Pattern PROPERTY = Pattern.compile("[\\w.-]+");
    private static final Pattern BROKER = Pattern.compile("(?:\\w+://)?(?:\\[[\\w:.%]+]|[\\w.-]+):\\d{1,5}");

    /** Producer properties that Relay's guarantees rest on, each with the values that keep them. */
    private static final Map<String, Set<String>> GUARDED = Map.of(
            "acks", Set.of("all", "-1"),
            "enable.idempotence", Set.of("true"),
            "partitioner.ignore.keys", Set.of("false"),
            "transactional.id", Set.of(),
            "bootstrap.servers", Set.of(),
            "key.serializer", Set.of(),
            "value.serializer", Set.of());

    private static KafkaSinkConfig read(Setting sink) {
        sink.allow(KEYS);
        return new KafkaSinkConfig(
                SinkConfig.readName(sink, TYPE.name()),
                sink.optionalText("where"),
                brokers(sink.required("brokers")),
                sink.required("topic").as(TopicTemplate::parse),
                sink.optionalText("value"),
                sink.optional("headers").map(KafkaSinkConfig::headers).orElse(Map.of()),
                sink.optional("key_format")
                        .map(format -> format.oneOf("text", "json").equals("json"))
                        .orElse(false),
                sink.optional("fencing").map(Setting::bool).orElse(true),
                sink.optional("properties").map(KafkaSinkConfig::properties).orElse(Map.of()));
    }

    private static String brokers(Setting setting) {
        List<String> brokers =
                List.of(String.join(",", setting.someNames()).strip().split("\\s*,\\s*", -1));
        if (!brokers.stream().allMatch(BROKER.asMatchPredicate())) {
            throw setting.error("must be host:port, or several with commas between");
        }
        return String.join(",", brokers);
    }

    private static Map<String, HeaderValue> headers(Setting setting) {
        Map<String, HeaderValue> headers = new LinkedHashMap<>();
        setting.entries().forEach((header, value) -> {
            if (header.equals("id") || header.equals("relay_replay")) {
                throw value.error("is a header that Relay writes itself. Choose another name");
            }
            headers.put(header, HeaderValue.read(value));
        });
        return headers;
    }

    private static Map<String, String> properties(Setting setting) {
        Map<String, String> properties = new LinkedHashMap<>();
        setting.entries().forEach((name, value) -> {
            if (!PROPERTY.matcher(name).matches()) {
                throw value.error("is not a property. Write name: value, with a colon and a space");
            }
            if (GUARDED.containsKey(name) && !GUARDED.get(name).contains(value.text())) {
                throw value.error("is set by Relay, whose guarantees rest on it. Remove it");
            }
            properties.put(name, value.textOrEmpty());
        });
        return properties;
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new KafkaDestination(this, stream, staging);
    }

    @Override
    public void check() {
        KafkaCheck.run(this);
    }

    @Override
    public Map<String, Object> definition() {
        Map<String, Object> recordedHeaders = new LinkedHashMap<>();
        headers.forEach((header, content) -> recordedHeaders.put(header, content.definition()));
        return Definition.section(
                "type",
                TYPE.name(),
                "brokers",
                brokers,
                "topic",
                topic.text(),
                "where",
                where,
                "value",
                value,
                "headers",
                recordedHeaders,
                "key_format",
                jsonKey ? "json" : null,
                "fencing",
                fencing ? null : false);
    }

    @Override
    public List<String> routingColumns() {
        return topic.columns();
    }

    @Override
    public boolean isComparable() {
        return true;
    }

    @Override
    public boolean takesPartialRows() {
        return false;
    }

    @Override
    public boolean takesIndexes() {
        return false;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        if (source instanceof LogSource) {
            return Optional.empty();
        }
        if (value != null || jsonKey || headers.values().stream().anyMatch(header -> header.text() == null)) {
            return Optional.of(
                    "has value, key_format or headers from columns, which are for a log source. Remove them");
        }
        if (headers.containsKey(KafkaRecords.ORIGIN)) {
            return Optional.of("has the header relay_origin, which Relay writes itself. Choose another name");
        }
        List<String> inHeaders = headers.values().stream()
                .flatMap(header -> header.columns().stream())
                .toList();
        return wrongPart("topic", topic.columns(), source).or(() -> wrongPart("header", inHeaders, source));
    }

    private static Optional<String> wrongPart(String setting, List<String> parts, SourceConfig source) {
        if (source instanceof MongoSource && parts.contains("cluster")) {
            return Optional.of(
                    "has {cluster} in its " + setting + ", which is for a tables source. Use {db} and {collection}");
        }
        return Set.of("schema", "table", "db", "collection", "cluster").containsAll(parts)
                ? Optional.empty()
                : Optional.of("has a " + setting
                        + " with a part that changes lack. Use {schema} and {table}, or {db} and {collection}");
    }

    /** Leaves out the properties, which may hold passwords. */
    @Override
    public String toString() {
        return name;
    }
}
