package dev.relay.init;

import static dev.relay.init.RegexNames.ANY;
import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The tables and columns that a connector captures, as a {@code tables} source's settings. */
final class ConnectorTables {
    private static final List<String> ALL = List.of(ANY, ANY);

    private static final class Rules {
        final Set<String> columns = new LinkedHashSet<>();
        final Set<String> excluded = new LinkedHashSet<>();
        final Map<String, String> masks = new LinkedHashMap<>();
    }

    private final ConnectorSettings settings;
    private final RegexNames regexes;
    private final List<List<String>> include;
    private final List<List<String>> exclude;
    private final Map<List<String>, Rules> rules = new LinkedHashMap<>();
    private boolean hashes;

    ConnectorTables(ConnectorSettings settings, RegexNames regexes) {
        this.settings = settings;
        this.regexes = regexes;
        List<List<String>> schemas = takeOr("schema.include.list", List.of(ANY));
        this.include = takeOr("table.include.list", ALL).stream()
                .flatMap(table -> schemas.stream().flatMap(schema -> within(schema, table)))
                .distinct()
                .toList();
        this.exclude = Stream.concat(
                        take("schema.exclude.list", 1).stream().map(schema -> List.of(schema.get(0), ANY)),
                        take("table.exclude.list", 2).stream())
                .toList();
        if (include.isEmpty()) {
            throw Failure.usage(
                    "the connector's table.include.list and schema.include.list match no table. Correct them.");
        }
    }

    private static Stream<List<String>> within(List<String> schema, List<String> table) {
        if (RegexNames.covers(schema, table)) {
            return Stream.of(table);
        }
        return RegexNames.covers(table.subList(0, 1), schema)
                ? Stream.of(List.of(schema.get(0), table.get(1)))
                : Stream.empty();
    }

    List<List<String>> included() {
        return include;
    }

    private List<List<String>> takeOr(String setting, List<String> otherwise) {
        return settings.names(setting).contains(setting) ? take(setting, otherwise.size()) : List.of(otherwise);
    }

    private List<List<String>> take(String setting, int parts) {
        return take(setting, setting, parts);
    }

    private List<List<String>> take(String setting, String shown, int parts) {
        List<List<String>> names = new ArrayList<>();
        for (String regex : settings.takeList(setting)) {
            if (ConnectorSettings.hasReference(regex)) {
                throw Failure.usage(
                        shown + " comes from a config provider. Write the list itself in a copy of the file.");
            }
            List<List<String>> found = regexes.names(shown, regex, parts);
            if (found.stream().allMatch(RegexNames::isPlain) && regex.matches(".*[*+?{\\[].*")) {
                settings.note(shown + " has " + regex
                        + ", for which the file lists what it matches today. Add later ones yourself.");
            }
            names.addAll(found);
        }
        return names;
    }

    /** The keys from {@code include} on. */
    String yaml() {
        takeColumnLists();
        settings.names("column.mask.").forEach(this::takeMask);
        if (!regexes.checksAll() && !(exclude.isEmpty() && rules.isEmpty())) {
            settings.note("Debezium ignores case in the names that it hides, and Relay does not. If any table or column"
                    + " has capitals, add --source URL, and init checks the lists against the primary.");
        }
        StringBuilder yaml = new StringBuilder("include: " + patterns(include) + "\n");
        if (!exclude.isEmpty()) {
            yaml.append("exclude: " + patterns(exclude) + "\n");
        }
        if (hashes) {
            yaml.append("mask_key: " + settings.variable("MASK_KEY", "0".repeat(32)) + "\n");
        }
        yaml.append(rules.isEmpty() ? "" : "tables:\n");
        rules.forEach((table, own) -> yaml.append(
                "  " + YamlText.key(pattern(table)) + ":\n" + yaml(own).indent(4)));
        return yaml.toString();
    }

    private static String yaml(Rules own) {
        return (own.columns.isEmpty() ? "" : "columns: " + YamlText.words(List.copyOf(own.columns)) + "\n")
                + (own.excluded.isEmpty() ? "" : "exclude_columns: " + YamlText.words(List.copyOf(own.excluded)) + "\n")
                + (own.masks.isEmpty()
                        ? ""
                        : own.masks.entrySet().stream()
                                .map(mask -> YamlText.key(mask.getKey()) + ": " + mask.getValue())
                                .collect(joining(", ", "mask: {", "}\n")));
    }

    private void takeColumnLists() {
        List<List<String>> wanted = take("column.include.list", 3);
        for (List<String> column : wanted) {
            List<List<String>> applying = wanted.stream()
                    .filter(other -> RegexNames.covers(other.subList(0, 2), column))
                    .toList();
            if (isCaptured(column)
                    && applying.stream().noneMatch(other -> other.get(2).equals(ANY))) {
                applying.forEach(other -> rulesOf(column).columns.add(other.get(2)));
            }
        }
        for (List<String> table : wanted.isEmpty() ? wanted : include) {
            if (wanted.stream().noneMatch(column -> RegexNames.covers(column.subList(0, 2), table))) {
                settings.lose(
                        "column.include.list",
                        "where it names no column of a table in " + pattern(table)
                                + ", Debezium sends none and Relay would send all. Exclude those tables, or list their columns");
            }
        }
        columns("column.exclude.list", "column.exclude.list")
                .forEach(column -> rulesOf(column).excluded.add(column.get(2)));
    }

    private void takeMask(String setting) {
        boolean hash = setting.startsWith("column.mask.hash.");
        // The rest of a hash's name is its salt.
        String shown = setting.replaceFirst("(?s)(\\.with\\.salt\\.).*", "$1*");
        List<List<String>> columns = columns(setting, shown);
        columns.forEach(column -> rulesOf(column).masks.put(column.get(2), hash ? "hash" : "redact"));
        hashes |= hash && !columns.isEmpty();
        if (!setting.equals("column.mask.with.3.chars")) {
            settings.lose(
                    shown,
                    "the columns stay masked, but with "
                            + (hash ? "HMAC-SHA256 under MASK_KEY, so every hash will change" : "three asterisks"));
        }
    }

    private List<List<String>> columns(String setting, String shown) {
        List<List<String>> columns =
                take(setting, shown, 3).stream().filter(this::isCaptured).toList();
        if (columns.stream().anyMatch(column -> column.get(2).equals(ANY))) {
            throw Failure.usage(shown + " names every column of a table, which Relay cannot hide. Exclude the table.");
        }
        return columns;
    }

    /** Setup refuses a rule that matches nothing. */
    private boolean isCaptured(List<String> column) {
        List<String> table = column.subList(0, 2);
        return !RegexNames.isPlain(table)
                || (include.stream().anyMatch(each -> RegexNames.covers(each, table))
                        && exclude.stream().noneMatch(each -> RegexNames.covers(each, table)));
    }

    private Rules rulesOf(List<String> column) {
        return rules.computeIfAbsent(column.subList(0, 2), table -> new Rules());
    }

    private static String patterns(List<List<String>> tables) {
        return YamlText.words(tables.stream().map(ConnectorTables::pattern).toList());
    }

    static String pattern(List<String> table) {
        return table.stream()
                .map(part -> part.contains(ANY) || part.matches("[a-z_][a-z0-9_]*") ? part : Sql.identifier(part))
                .collect(joining("."));
    }
}
