package dev.relay.sink.kafka;

import static dev.relay.config.ConfigKey.Recorded.NEVER;

import dev.relay.config.ConfigKey;
import dev.relay.config.HeaderValue;
import dev.relay.config.HttpUrl;
import dev.relay.config.Secret;
import dev.relay.config.Setting;
import dev.relay.config.SourceConfig;
import dev.relay.config.Template;
import dev.relay.encoding.ConnectJsonEncoding;
import dev.relay.encoding.FormatConfig;
import dev.relay.encoding.JsonEncoding;
import dev.relay.encoding.avro.AvroEncoding;
import dev.relay.encoding.avro.AvroPreview;
import dev.relay.encoding.avro.SchemaRegistry;
import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.encoding.debezium.OutboxFormat;
import dev.relay.encoding.model.Encoding;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A Kafka sink. */
public record KafkaSinkConfig(
        @ConfigKey(choices = "kafka") String type,
        String name,
        @ConfigKey(parser = "parseBrokers") String brokers,
        @ConfigKey(name = "topic") @Nullable TopicTemplate givenTopic,
        @Nullable String where,
        String format,

        @ConfigKey(
                choices = {"json", "connect-json", "avro"},
                orElse = "json")
        String encoding,

        @ConfigKey(recorded = NEVER) @Nullable HttpUrl schemaRegistry,
        @ConfigKey(recorded = NEVER) @Nullable String schemaRegistryCaFile,

        Map<String, String> debezium,
        @ConfigKey @Nullable String value,
        @ConfigKey(optional = true) Map<String, String> envelope,
        @ConfigKey(optional = true) Map<String, HeaderValue> headers,
        @ConfigKey @Nullable String partition,
        @ConfigKey @Nullable String timestamp,

        @ConfigKey(
                choices = {"text", "json", "string"},
                orElse = "text")
        String keyFormat,

        @ConfigKey(orElse = "true") boolean fencing,
        @ConfigKey(orElse = "false") boolean exactlyOnce,

        @ConfigKey(name = "properties", optional = true, recorded = NEVER)
        Map<String, Secret> secretProperties)
        implements Connector, FormatConfig {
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

    static String parseBrokers(Setting setting) {
        List<String> brokers =
                List.of(String.join(",", setting.names(true)).strip().split("\\s*,\\s*", -1));
        if (!brokers.stream().allMatch(BROKER.asMatchPredicate())) {
            throw setting.error("must be host:port, or several with commas between");
        }
        return String.join(",", brokers);
    }

    /** With {@code format: debezium}, it defaults to the connector's. */
    public TopicTemplate topic() {
        TopicTemplate topic = givenTopic != null
                ? givenTopic
                : TopicTemplate.parse(debezium.get(DebeziumSettings.PREFIX) + ".{schema}.{table}");
        return isDebezium() ? topic.sanitizing() : topic;
    }

    @Override
    public void check(Setting sink) {
        if (givenTopic == null && !(isDebezium() && debezium.containsKey(DebeziumSettings.PREFIX))) {
            throw sink.error("needs \"topic\"" + (isDebezium() ? ", or topic.prefix under debezium" : ""));
        }
        if (exactlyOnce && !fencing) {
            throw sink.error("has exactly_once, which needs transactions. Remove fencing: false");
        }
        if (stringKey() && !isDebezium() && !encoding.equals("json")) {
            throw sink.error("has key_format: string, which beside an encoding is for format: debezium. Remove it");
        }
        checkFormat(sink);
        checkEncoding(sink);
        checkOutbox(sink);
        sink.optional("headers")
                .ifPresent(all -> all.entries().forEach((header, content) -> {
                    if (header.equals("id") || header.equals("relay_replay")) {
                        throw content.error("is a header that Relay writes itself. Choose another name");
                    }
                }));
        sink.optional("properties")
                .ifPresent(all -> all.entries().forEach((property, content) -> {
                    if (!PROPERTY.matcher(property).matches()) {
                        throw content.error("is not a property. Write name: value, with a colon and a space");
                    }
                    if (GUARDED.containsKey(property) && !GUARDED.get(property).contains(content.text())) {
                        throw content.error("is set by Relay, whose guarantees rest on it. Remove it");
                    }
                }));
    }

    private void checkEncoding(Setting sink) {
        if (isAvro() && schemaRegistry == null) {
            throw sink.error("has encoding: avro, which needs a registry. Add schema_registry: https://host:port");
        }
        if (!isAvro() && (schemaRegistry != null || schemaRegistryCaFile != null)) {
            throw sink.error("has a schema registry, which is for encoding: avro. Set that, or remove it");
        }
        if (jsonKey() && !encoding.equals("json")) {
            throw sink.error("has key_format, but its encoding also decides the key's form. Remove key_format");
        }
    }

    private void checkOutbox(Setting sink) {
        if (!envelope.isEmpty() && !(isDebezium() && value != null)) {
            throw sink.required("envelope").error("is for format: debezium with a value. Set those, or remove it");
        }
        if (envelope.containsKey(OutboxFormat.PAYLOAD)) {
            throw sink.required("envelope").error("has payload, which is the value's name there. Choose another");
        }
        if (new DebeziumSettings(debezium).expandsPayload() && !encoding.equals("json")) {
            throw sink.error("has " + DebeziumSettings.EXPAND_PAYLOAD
                    + ", but Relay infers no schema from a payload. Remove it, or set encoding: json");
        }
    }

    boolean isAvro() {
        return encoding.equals("avro");
    }

    /** Each worker has its own. */
    Encoding newEncoding() {
        if (schemaRegistry != null) {
            return new AvroEncoding(new SchemaRegistry(schemaRegistry, schemaRegistryCaFile), isDebezium());
        }
        return encoding.equals("json") ? new JsonEncoding() : new ConnectJsonEncoding();
    }

    /** For records that are only shown. It needs no server. */
    Encoding previewEncoding() {
        return isAvro() ? new AvroPreview() : newEncoding();
    }

    /** Whether a mirror's keys are JSON objects with no schema. Keys with one already differ from table to table. */
    boolean hasPlainKeys() {
        return encoding.equals("json");
    }

    @Override
    public boolean stringKey() {
        return keyFormat.equals("string");
    }

    boolean jsonKey() {
        return keyFormat.equals("json");
    }

    Map<String, String> properties() {
        Map<String, String> properties = new LinkedHashMap<>();
        secretProperties.forEach((property, secret) -> properties.put(property, secret.text()));
        return properties;
    }

    @Override
    public Destination destination(EventStream stream, Database staging) {
        return new KafkaDestination(this, stream, staging);
    }

    @Override
    public void check() {
        if (schemaRegistry != null) {
            new SchemaRegistry(schemaRegistry, schemaRegistryCaFile).check();
        }
        KafkaCheck.run(this);
    }

    @Override
    public List<String> routingColumns() {
        return Stream.concat(topic().columns().stream(), Stream.ofNullable(partition))
                .toList();
    }

    @Override
    public boolean isComparable() {
        return !skipsRows();
    }

    @Override
    public boolean takesUpdates() {
        return !skipsUpdates();
    }

    @Override
    public boolean takesPartialRows() {
        return false;
    }

    @Override
    public boolean keysFollowDeclarations() {
        return isDebezium() && !hasPlainKeys();
    }

    @Override
    public boolean takesIndexes() {
        return false;
    }

    @Override
    public Optional<String> validationError(SourceConfig source) {
        if (!source.hasColumns() && !encoding.equals("json")) {
            return Optional.of("has encoding: " + encoding + ", but MongoDB's documents have no schema. Remove it");
        }
        return formatError(source).or(() -> mirrorError(source));
    }

    private Optional<String> mirrorError(SourceConfig source) {
        if (!source.isMirror()) {
            return Optional.empty();
        }
        if (value != null
                || !keyFormat.equals("text")
                || headers.values().stream().anyMatch(header -> header.text() == null)) {
            return Optional.of(
                    "has value, key_format or headers from columns, which are for a log source. Remove them");
        }
        if (partition != null || timestamp != null) {
            return Optional.of("has a partition or a timestamp, which are for a log source. Remove them");
        }
        Optional<String> reserved = KafkaRecords.MIRROR_HEADERS.stream()
                .filter(headers::containsKey)
                .findFirst();
        if (reserved.isPresent()) {
            return reserved.map(
                    header -> "has the header " + header + ", which Relay writes itself. Choose another name");
        }
        List<String> inHeaders = headers.values().stream()
                .flatMap(header -> header.columns().stream())
                .toList();
        return Template.mirrorError("topic", topic().columns(), source)
                .or(() -> Template.mirrorError("header", inHeaders, source));
    }
}
