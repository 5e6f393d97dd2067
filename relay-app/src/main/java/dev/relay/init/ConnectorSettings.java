package dev.relay.init;

import static java.util.Map.entry;

import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Debezium connector's settings on their way into relay.yaml. Each is taken out as it is carried over, so that whatever
 * nobody has taken can be named at the end.
 */
final class ConnectorSettings {
    private static final Map<String, String> FORMER_NAMES = Map.of(
            "database.server.name", "topic.prefix",
            "schema.whitelist", "schema.include.list",
            "schema.blacklist", "schema.exclude.list",
            "table.whitelist", "table.include.list",
            "table.blacklist", "table.exclude.list",
            "column.whitelist", "column.include.list",
            "column.blacklist", "column.exclude.list");

    /** These tune Debezium and Connect, or manage their slot. None changes what consumers get. */
    private static final Pattern NEEDLESS = Pattern.compile("""
            tasks\\.max | plugin\\.name | slot\\.(?!stream).* | publication\\..* | max\\.(batch|queue)\\.size.* | poll\\..*
            | snapshot\\.(?!select).* | incremental\\.snapshot\\..* | query\\.fetch\\.size | streaming\\.delay\\.ms
            | errors\\.(max\\.retries|retry\\..*|log\\..*) | retriable\\..* | status\\.update\\.interval\\.ms | lsn\\.flush\\..*
            | flush\\.lsn\\.source | offset\\..* | offsets\\.storage\\.topic | xmin\\..* | schema\\.refresh\\.mode | read\\.only
            | (schema|database)\\.history\\..* | include\\.schema\\.changes | database\\.(tcpKeepAlive|include\\.list)
            | config\\.(providers.*|action\\.reload) | custom\\.metric\\.tags | transaction\\.boundary.* | predicates.*
            """, Pattern.COMMENTS);

    /** With these values, a setting asks for what Relay does anyway. */
    private static final Pattern AS_RELAY_DOES = Pattern.compile("""
            (provide\\.transaction\\.metadata|skip\\.messages\\.without\\.change|include\\.schema\\.comments
              |.*\\.replace\\.null\\.with\\.default|topic\\.creation\\.enable)=false
            | (table\\.ignore\\.builtin|publish\\.via\\.partition\\.root|.*\\.auto[.-]register(\\.schemas)?)=true
            | errors\\.tolerance=none | event\\.processing\\.failure\\.handling\\.mode=fail | heartbeat\\.interval\\.ms=0
            | money\\.fraction\\.digits=2 | .*\\.decimal\\.format=base64 | .*\\.topicnamestrategy
            | topic\\.naming\\.strategy=io\\.debezium\\.schema\\.schematopicnamingstrategy
            """, Pattern.COMMENTS);

    private static final String ONLY_ROUTED =
            "records hold only the columns that the router names. To keep others out of staging, give the source columns";

    /** By the start of a setting's name. */
    private static final Map<String, String> REASONS = Map.ofEntries(
            entry("heartbeat.", "Relay sends no heartbeats, and needs none to keep its slot moving"),
            entry("topic.heartbeat.", "Relay sends no heartbeats"),
            entry("topic.creation.", "Relay leaves new topics to you, or to the broker's own defaults"),
            entry("signal.", "Relay reads no signals. Copy a table again with relay backfill"),
            entry("errors.", "an event that cannot be sent is a dead letter in staging, and is never skipped"),
            entry("event.", "an event that cannot be sent is a dead letter in staging, and is never skipped"),
            entry(
                    "message.key.columns",
                    "Relay keys each record by its table's own key, so keys and partitions will change"),
            entry("provide.transaction.metadata", "Relay writes no transaction topic"),
            entry("column.include.", ONLY_ROUTED),
            entry("column.exclude.", ONLY_ROUTED),
            entry("column.truncate.", "Relay sends these columns whole. Exclude or mask them if that is too much"),
            entry("snapshot.select.", "give the table a where, which holds for its changes too"),
            entry("replica.identity.", "Relay alters no table. Those that Debezium has altered stay as they are"),
            entry("unavailable.value.", "Relay sends the large value itself"));

    /** A config provider's reference, such as {@code ${env:NAME}} or {@code ${file:/path:key}}. */
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{(?:env:([A-Za-z_]\\w*)|[\\w.-]+:[^}]*)}");

    private final Map<String, String> left;
    private final Map<String, String> lost = new TreeMap<>();
    private final Map<String, String> variables = new TreeMap<>();
    private final List<String> notes = new ArrayList<>();

    ConnectorSettings(Map<String, String> settings) {
        left = new TreeMap<>(settings);
        FORMER_NAMES.forEach((former, name) -> take(former).ifPresent(value -> left.putIfAbsent(name, value)));
    }

    Optional<String> take(String name) {
        return Optional.ofNullable(left.remove(name));
    }

    boolean takeFlag(String name, boolean otherwise) {
        Optional<String> flag = take(name);
        if (flag.filter(text -> !text.matches("(?i)true|false")).isPresent()) {
            throw Failure.usage(name + " must be true or false, with no comment after it. Correct it.");
        }
        return flag.map(Boolean::parseBoolean).orElse(otherwise);
    }

    /** The items of a value with commas. */
    List<String> takeList(String name) {
        return take(name).stream()
                .flatMap(Pattern.compile("(?<!\\\\),")::splitAsStream)
                .map(item -> item.replace("\\,", ",").strip())
                .filter(item -> !item.isEmpty())
                .toList();
    }

    /** The names that start like this, and have not been taken. */
    List<String> names(String start) {
        return left.keySet().stream().filter(name -> name.startsWith(start)).toList();
    }

    /** Gives a setting a value, unless it has one. */
    void offer(String name, String value) {
        left.putIfAbsent(name, value);
    }

    /** Notes that a setting, or a part of it, is not carried over. The reason must quote no secret. */
    void lose(String name, String reason) {
        left.remove(name);
        lost.merge(name, reason, (first, second) -> first + "; " + second);
    }

    void note(String warning) {
        notes.add(warning);
    }

    static boolean hasReference(String value) {
        return REFERENCE.matcher(value).find();
    }

    /** The value as relay.yaml writes it, with a variable for each reference. The sample is a value that would be valid. */
    String template(String name, String value, String sample) {
        StringBuilder text = new StringBuilder();
        Matcher reference = REFERENCE.matcher(value);
        int end = 0;
        for (int count = 1; reference.find(); count++) {
            String variable = reference.group(1);
            if (variable == null) {
                variable = variableFor(name) + (count == 1 ? "" : "_" + count);
                note(name + " comes from a config provider. Put that value in " + variable + ".");
            }
            text.append(YamlText.literal(value.substring(end, reference.start())));
            text.append(variable(variable, sample));
            end = reference.end();
        }
        return text + YamlText.literal(value.substring(end));
    }

    /** A variable in place of a secret: the connector's own, if it reads one. */
    String secret(String value, String variable) {
        Matcher reference = REFERENCE.matcher(value);
        return variable(reference.matches() && reference.group(1) != null ? reference.group(1) : variable, "secret");
    }

    String variable(String name, String sample) {
        variables.put(name, sample);
        return "${" + name + "}";
    }

    static String variableFor(String name) {
        return name.toUpperCase(Locale.ROOT).replaceAll("\\W", "_");
    }

    Map<String, String> variables() {
        return variables;
    }

    /** Call it after everything that can be carried over has been taken. */
    List<String> warnings() {
        List<String> needless = new ArrayList<>();
        for (String name : names("")) {
            if (NEEDLESS.matcher(name).matches()
                    || AS_RELAY_DOES
                            .matcher((name + "=" + left.get(name)).toLowerCase(Locale.ROOT))
                            .matches()) {
                needless.add(name);
            } else {
                lose(name, reason(name));
            }
        }
        List<String> warnings = new ArrayList<>();
        lost.forEach((name, reason) -> warnings.add(name + " is not carried over: " + reason + "."));
        warnings.addAll(notes);
        if (!needless.isEmpty()) {
            warnings.add(
                    "Relay has no use for these, and consumers will not notice: " + String.join(", ", needless) + ".");
        }
        return warnings;
    }

    private static String reason(String name) {
        return REASONS.entrySet().stream()
                .filter(reason -> name.startsWith(reason.getKey()))
                .map(Map.Entry::getValue)
                .findAny()
                .orElse("Relay has no equivalent");
    }
}
