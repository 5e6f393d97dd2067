package dev.relay.init;

import static dev.relay.init.RegexNames.ANY;

import dev.relay.encoding.debezium.DebeziumSettings;
import dev.relay.failure.Failure;
import dev.relay.init.Converter.Kind;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The pipeline that takes over from a Debezium connector for PostgreSQL. */
public final class DebeziumProposal implements Proposal {
    /**
     * What the user has said, besides the connector's settings. The brokers may hold variables.
     *
     * @param worker the settings of its Connect worker, or none
     * @param source replaces the connector's address
     * @param outbox the outbox table
     */
    public record Options(
            Map<String, String> worker,
            @Nullable PostgresUrl source,
            @Nullable TableName outbox,
            @Nullable String brokers,
            @Nullable String topic) {}

    private static final String SCHEMA = "schema_probe0";
    private static final String TABLE = "table_probe0";

    private final ConnectorSettings settings;
    private final Options options;
    private final ConnectorTables tables;

    /** The type of each transform, by the start of its settings' names, in their order. */
    private final Map<String, String> transforms = new LinkedHashMap<>();

    private final String name;
    private final String yaml;
    private final List<String> warnings;

    public DebeziumProposal(Map<String, String> connector, Options options) {
        this.settings = new ConnectorSettings(connector);
        this.options = options;
        String type = settings.take(ConnectorFile.CLASS)
                .orElseThrow(
                        () -> Failure.usage("the file has no connector.class. Name a connector's settings, as the JSON"
                                + " of Connect's API or as properties."));
        if (!type.matches("(io\\.debezium\\.connector\\.postgresql\\.)?Postgres(Connector)?")) {
            throw Failure.usage("connector.class is " + type + ", and init knows only Debezium's PostgresConnector.");
        }
        this.name = YamlText.pipelineName(settings.take("name").orElse(""), "debezium");
        PostgresUrl source = options.source();
        ConnectorCatalog catalog = new ConnectorCatalog(
                () -> source == null ? ConnectorClients.login(connector) : source,
                connector.getOrDefault("publication.name", "dbz_publication"));
        this.tables = new ConnectorTables(settings, catalog, source != null);
        for (String transform : settings.takeList("transforms")) {
            String prefix = "transforms." + transform + ".";
            transforms.put(prefix, settings.take(prefix + "type").orElse("a transform with no type"));
        }
        this.yaml = pipeline();
        this.warnings = settings.warnings();
    }

    private String pipeline() {
        ConnectorClients clients = new ConnectorClients(settings, options.worker());
        String url = YamlText.template(
                options.source() == null ? clients.url() : options.source().template("PRIMARY_"));
        clients.forgetUrl();
        Optional<String> ownBrokers = clients.brokers();
        String brokers = options.brokers() == null ? ownBrokers.orElse(DEFAULT_BROKERS) : options.brokers();
        Converter key = Converter.take("key.converter", settings, options.worker());
        Converter value = Converter.take("value.converter", settings, options.worker());
        Parts parts = takeTransform("EventRouter")
                .map(prefix -> outbox(new OutboxRouter(settings, prefix), key, value))
                .orElseGet(() -> mirror(key, value));
        transforms.forEach((prefix, type) -> loseTransform(prefix, "Relay has no equivalent of " + type));
        return "source:\n"
                + ("type: " + parts.type() + "\nurl: " + url + "\n" + parts.source()).indent(2)
                + "sinks:\n  - type: kafka\n"
                + ("brokers: " + YamlText.template(brokers) + "\ntopic: "
                                + (options.topic() == null
                                        ? YamlText.template(parts.topic())
                                        : YamlText.value(options.topic()))
                                + "\n" + parts.sink() + clients.producer())
                        .indent(4);
    }

    /** What differs between an outbox and a mirror. */
    private record Parts(String type, String source, String topic, String sink) {}

    private Parts outbox(OutboxRouter router, Converter key, Converter value) {
        List<List<String>> included = tables.included();
        TableName table = options.outbox() == null ? outboxAmong(included) : options.outbox();
        if (!included.equals(List.of(List.of(table.schema(), table.name())))) {
            settings.lose(
                    "table.include.list", "this pipeline reads only " + table + ". Give each other table another");
        }
        // These shape the envelope that the router throws away.
        List.of("tombstones.on.delete", "skipped.operations").forEach(settings::take);
        String records = router.records(key, value);
        Map<String, String> prefix = settings.take(DebeziumSettings.PREFIX)
                .filter(given ->
                        DebeziumSettings.problem(DebeziumSettings.PREFIX, given).isEmpty())
                .map(given -> Map.of(DebeziumSettings.PREFIX, given))
                .orElse(Map.of());
        return new Parts(
                "log",
                "table: " + YamlText.value(table.toString()) + "\n" + router.source()
                        + tables.outboxYaml(List.of(table.schema(), table.name())),
                router.topic(),
                records + (records.contains("format: debezium") ? debezium(prefix) : ""));
    }

    private static TableName outboxAmong(List<List<String>> tables) {
        List<List<String>> likely = tables.stream()
                .filter(table -> tables.size() == 1 || table.get(1).matches("(?i).*outbox.*"))
                .toList();
        if (likely.size() != 1 || !RegexNames.isPlain(likely.get(0))) {
            throw Failure.usage(
                    "the connector has the outbox router, and may capture several tables. Name the outbox with --table.");
        }
        return new TableName(likely.get(0).get(0), likely.get(0).get(1));
    }

    private Parts mirror(Converter key, Converter value) {
        if (options.outbox() != null) {
            throw Failure.usage("--table names an outbox, and this connector has no outbox router. Leave it out.");
        }
        String prefix = settings.template(
                DebeziumSettings.PREFIX,
                settings.take(DebeziumSettings.PREFIX)
                        .orElseThrow(() -> Failure.usage("the connector has no topic.prefix. Add it.")),
                "prefix");
        String topic = String.join(settings.take("topic.delimiter").orElse("."), prefix, "{schema}", "{table}");
        for (Optional<String> router = takeTransform("RegexRouter");
                router.isPresent();
                router = takeTransform("RegexRouter")) {
            topic = reroute(topic, router.get());
        }
        if (value.kind() == Kind.RAW || value.kind() == Kind.OTHER) {
            settings.lose(value.setting(), "Relay writes JSON, Connect's JSON with schemas, or Avro");
        }
        if (key.kind() != value.kind() || key.kind() == Kind.RAW || key.kind() == Kind.OTHER) {
            settings.lose(
                    key.setting(),
                    "Relay writes keys in the encoding of the values, so keys and partitions will change");
        }
        Optional<String> flattens = takeTransform("ExtractNewRecordState");
        flattens.ifPresent(transform -> loseTransform(
                transform,
                "the file has format: row, which also sends the row alone, and a"
                        + " tombstone for a delete. But its dates, decimals and schemas are not Debezium's, so a key that has any of those"
                        + " will move to another partition"));
        if (flattens.isEmpty()) {
            // Consumers have never had such columns. Without this, each row that has one would be a dead letter.
            settings.offer(DebeziumSettings.UNKNOWN_TYPES, "false");
        }
        return new Parts(
                "tables",
                "# The topics already hold the existing rows.\nsnapshot: never\n" + tables.yaml(),
                topic,
                flattens.isPresent()
                        ? "format: row\n" + value.yaml()
                        : "format: debezium\n" + value.yaml() + debezium(Map.of(DebeziumSettings.PREFIX, prefix)));
    }

    /** The sink's {@code debezium}: the given settings, and those that Relay takes as they are. */
    private String debezium(Map<String, String> given) {
        Map<String, String> kept = new LinkedHashMap<>(given);
        for (String setting : DebeziumSettings.names()) {
            settings.take(setting)
                    .ifPresent(value -> DebeziumSettings.problem(setting, value)
                            .ifPresentOrElse(
                                    problem -> settings.lose(setting, "it " + problem),
                                    () -> kept.put(setting, value)));
        }
        StringBuilder text = new StringBuilder(kept.isEmpty() ? "" : "debezium:\n");
        kept.forEach((setting, value) -> text.append("  " + setting + ": " + YamlText.template(value) + "\n"));
        return text.toString();
    }

    /**
     * Tries a RegexRouter on a made-up table, to see where the names go. A part that is the same for all captured tables
     * is tried as it is too, since the expression may spell it out. The result must hold for each table that is named.
     */
    private String reroute(String topic, String prefix) {
        String regex = settings.take(prefix + "regex").orElse("");
        Pattern pattern =
                Pattern.compile(RegexNames.compile(prefix + "regex", regex).pattern());
        String replacement = settings.take(prefix + "replacement").orElse("");
        for (List<String> probe : List.of(
                List.of(SCHEMA, TABLE),
                List.of(shared(0, SCHEMA), TABLE),
                List.of(shared(0, SCHEMA), shared(1, TABLE)))) {
            Optional<String> found = routed(topic, probe, pattern, replacement)
                    .map(text -> text.replace(SCHEMA, "{schema}").replace(TABLE, "{table}"))
                    .filter(template -> tables.included().stream()
                            .filter(RegexNames::isPlain)
                            .allMatch(table -> routed(topic, table, pattern, replacement)
                                    .equals(Optional.of(fill(template, table)))));
            if (found.isPresent()) {
                return found.get();
            }
        }
        loseTransform(
                prefix,
                "no one template gives its topics. Correct the sink's topic, or give each topic a sink with a where");
        return topic;
    }

    private String shared(int part, String otherwise) {
        List<String> names = tables.included().stream()
                .map(table -> table.get(part))
                .distinct()
                .toList();
        return names.size() == 1 && !names.get(0).contains(ANY) ? names.get(0) : otherwise;
    }

    private static Optional<String> routed(String topic, List<String> table, Pattern pattern, String replacement) {
        Matcher matcher = pattern.matcher(fill(topic, table));
        try {
            return matcher.matches() ? Optional.of(matcher.replaceFirst(replacement)) : Optional.empty();
        } catch (IllegalArgumentException | IndexOutOfBoundsException noSuchGroup) {
            return Optional.empty();
        }
    }

    private static String fill(String topic, List<String> table) {
        return topic.replace("{schema}", table.get(0)).replace("{table}", table.get(1));
    }

    /** The start of the settings of the first transform of this class. */
    private Optional<String> takeTransform(String type) {
        Optional<String> found = transforms.entrySet().stream()
                .filter(transform -> ("." + transform.getValue()).endsWith("." + type))
                .map(Map.Entry::getKey)
                .findFirst();
        found.ifPresent(transforms::remove);
        return found;
    }

    private void loseTransform(String prefix, String reason) {
        List<String> own = settings.names(prefix);
        own.forEach(settings::take);
        settings.lose(
                prefix + "type", reason + (own.isEmpty() ? "" : ". That goes for " + String.join(", ", own) + " too"));
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String settings() {
        return YamlText.comment("docs/from-debezium.md has the steps of the cut-over.")
                + String.join("", warnings.stream().map(YamlText::comment).toList())
                + yaml;
    }

    @Override
    public String summary() {
        return "in place of the connector";
    }

    @Override
    public List<String> warnings() {
        return warnings;
    }

    @Override
    public Map<String, String> variables() {
        return settings.variables();
    }
}
