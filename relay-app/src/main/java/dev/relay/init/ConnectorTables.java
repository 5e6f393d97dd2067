package dev.relay.init;

import static dev.relay.init.RegexNames.ANY;
import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The tables and columns that a connector captures, as a {@code tables} source's settings. */
final class ConnectorTables {
    private static final List<String> ALL = List.of(ANY, ANY);

    private final ConnectorSettings settings;
    private final ConnectorCatalog catalog;
    private final boolean readsPrimary;
    private final RegexNames regexes;
    private List<List<String>> include;
    private final List<List<String>> exclude;
    private final Map<List<String>, ConnectorRules> rules = new LinkedHashMap<>();
    private boolean hashes;

    /** Unless it {@code readsPrimary}, it uses the catalog only for an expression that no pattern can stand for. */
    ConnectorTables(ConnectorSettings settings, ConnectorCatalog catalog, boolean readsPrimary) {
        this.settings = settings;
        this.catalog = catalog;
        this.readsPrimary = readsPrimary;
        this.regexes = new RegexNames(catalog, readsPrimary);
        List<List<String>> schemas = takeOr("schema.include.list", List.of(ANY));
        this.include = takeOr("table.include.list", ALL).stream()
                .flatMap(table -> schemas.stream().flatMap(schema -> within(schema, table)))
                .distinct()
                .toList();
        this.exclude = Stream.concat(
                        take("schema.exclude.list", 1).stream().map(schema -> List.of(schema.get(0), ANY)),
                        take("table.exclude.list", 2).stream())
                .toList();
        narrow(include, "table.include.list and schema.include.list match");
    }

    private void narrow(List<List<String>> tables, String cause) {
        if (tables.isEmpty()) {
            throw Failure.usage("the connector's " + cause
                    + " no table. Correct that, or name the right primary with --source URL.");
        }
        include = tables;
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
            // Debezium passes over a stale name. Setup refuses one, except in the source's exclude.
            if (readsPrimary
                    && !setting.matches("(schema|table)\\.exclude\\.list")
                    && !regexes.matchAny(shown, regex, found)) {
                settings.note(shown + " has " + regex + ", which matches nothing today. The file leaves it out.");
                continue;
            }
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
        List<ConnectorCatalog.Table> known = knownTables();
        known.stream().filter(table -> isIncluded(table.name())).forEach(this::warnOfOtherRecords);
        if (readsPrimary) {
            takePublishedTables(known);
        }
        takeColumnLists();
        known.stream().filter(table -> isCaptured(table.name())).forEach(this::takePublishedRows);
        settings.names("column.mask.").forEach(this::takeMask);
        StringBuilder yaml = new StringBuilder("include: " + patterns(include) + "\n");
        if (!exclude.isEmpty()) {
            yaml.append("exclude: " + patterns(exclude) + "\n");
        }
        yaml.append(maskKey()).append(rules.isEmpty() ? "" : "tables:\n");
        rules.forEach((table, own) -> yaml.append(
                "  " + YamlText.key(pattern(table)) + ":\n" + own.yaml().indent(4)));
        return yaml.toString();
    }

    /** The keys of a {@code log} source that hide what the connector hides of its outbox. */
    String outboxYaml(List<String> outbox) {
        include = List.of(outbox);
        ConnectorRules own = new ConnectorRules();
        knownTables().stream()
                .filter(table -> table.name().equals(outbox))
                .forEach(table -> own.where = table.filter());
        settings.names("column.mask.").forEach(this::takeMask);
        rules.forEach((table, found) -> own.masks.putAll(RegexNames.covers(table, outbox) ? found.masks : Map.of()));
        return own.yaml() + maskKey();
    }

    private String maskKey() {
        return hashes ? "mask_key: " + settings.variable("MASK_KEY", "0".repeat(32)) + "\n" : "";
    }

    private List<ConnectorCatalog.Table> knownTables() {
        settings.take("publication.name");
        if (!readsPrimary) {
            settings.note(
                    "init has not checked the primary. The connector's publication may hide tables, rows or columns that"
                            + " this file sends, and its lists may match names with capitals or partitions. Run init again with --source URL.");
            return List.of();
        }
        if (!catalog.hasPublication()) {
            settings.note("the primary has no publication " + catalog.publication()
                    + ". If the connector reads one, the file may"
                    + " send what that hides: correct --source or publication.name, and run init again.");
        }
        return catalog.tables();
    }

    private void warnOfOtherRecords(ConnectorCatalog.Table table) {
        String name = pattern(table.name());
        if (table.byPartition()) {
            settings.note(
                    "Debezium sends each partition of " + name + " to a topic of its own. Relay has only the parent's"
                            + " topic, and applies a list that names one partition to the whole table. Check the lists, and have consumers read that topic too.");
        }
        if (table.otherKey() && isCaptured(table.name())) {
            settings.note(
                    "Debezium and Relay choose different keys for " + name + ", so its keys and partitions will change."
                            + " To keep them, give it Debezium's key as a primary key that is not DEFERRABLE, with REPLICA IDENTITY DEFAULT or FULL.");
        }
    }

    /** Debezium uses a publication as it finds it, unless it is told to fit it to the lists. */
    private void takePublishedTables(List<ConnectorCatalog.Table> known) {
        String mode = "publication.autocreate.mode";
        if (settings.take(mode).filter("filtered"::equalsIgnoreCase).isEmpty() && catalog.isSelective()) {
            List<List<String>> published = known.stream()
                    .filter(table -> table.published() && isCaptured(table.name()))
                    .map(ConnectorCatalog.Table::name)
                    .toList();
            if (!Set.copyOf(published).equals(Set.copyOf(include))) {
                narrow(published, "lists and its publication share");
                settings.note("include lists the tables that the publication " + catalog.publication()
                        + " has today. Add later ones yourself.");
            }
        }
        if (catalog.skipsOperations()) {
            settings.lose(
                    "publication.name",
                    "it leaves out inserts, updates or deletes. Name those in skipped.operations, under debezium");
        }
    }

    private void takePublishedRows(ConnectorCatalog.Table table) {
        if (table.filter() != null) {
            rulesOf(table.name()).where = table.filter();
        }
        if (!table.columns().isEmpty()) {
            ConnectorRules own = rulesOf(table.name());
            List<String> sent = table.columns().stream()
                    .filter(column ->
                            (own.columns.isEmpty() || own.columns.contains(column)) && !own.excluded.contains(column))
                    .toList();
            if (sent.isEmpty()) {
                throw Failure.usage("the connector's lists and its publication share no column of "
                        + pattern(table.name()) + ". Exclude the table.");
            }
            own.excluded.clear();
            own.columns.clear();
            own.columns.addAll(sent);
        }
    }

    private void takeColumnLists() {
        boolean isListed = settings.names("column.include.list").contains("column.include.list");
        List<List<String>> wanted = wantedColumns();
        if (isListed) {
            keepOnly(wanted.stream().map(column -> column.subList(0, 2)).toList());
        }
        for (List<String> column : wanted) {
            if (isCaptured(column) && !wanted.contains(List.of(column.get(0), column.get(1), ANY))) {
                rulesOf(column).columns.add(column.get(2));
            }
        }
        columns("column.exclude.list", "column.exclude.list")
                .forEach(column -> rulesOf(column).excluded.add(column.get(2)));
    }

    /** Debezium sends a column that any expression names, and Relay one that all of its table's patterns do. */
    private List<List<String>> wantedColumns() {
        List<List<String>> wanted = take("column.include.list", 3);
        List<List<String>> tables =
                wanted.stream().map(column -> column.subList(0, 2)).distinct().toList();
        if (tables.size() < 2 || tables.stream().allMatch(RegexNames::isPlain)) {
            return wanted;
        }
        settings.note("for column.include.list, the file lists what it matches today. Add later ones yourself.");
        return regexes.columnsToday("column.include.list", wanted);
    }

    /** Debezium sends no column of a table that column.include.list does not name, where Relay would send them all. */
    private void keepOnly(List<List<String>> named) {
        List<List<String>> kept = new ArrayList<>();
        for (List<String> table : include) {
            if (named.stream().anyMatch(each -> RegexNames.covers(each, table))) {
                kept.add(table);
            } else {
                named.stream().filter(each -> RegexNames.covers(table, each)).forEach(kept::add);
                settings.lose(
                        "column.include.list",
                        "where it names no column of a table in " + pattern(table)
                                + ", Debezium sends empty rows, and the file leaves the table out");
            }
        }
        narrow(kept.stream().distinct().toList(), "column.include.list names a column of");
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
        if (readsPrimary) {
            warnOfIgnoredMasks(shown, columns);
        }
    }

    /** The file keeps such a mask, since whoever wrote it meant to hide the column. */
    private void warnOfIgnoredMasks(String setting, List<List<String>> columns) {
        for (List<String> column : regexes.columnsOtherThanText(setting, columns)) {
            if (isCaptured(column)) {
                settings.note(
                        setting + " has " + pattern(column) + ", which Debezium sends unmasked, since it is not text."
                                + " Relay masks it, and its type becomes text. To keep the records as they are, remove its mask.");
            }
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
                || (isIncluded(table) && exclude.stream().noneMatch(each -> RegexNames.covers(each, table)));
    }

    private boolean isIncluded(List<String> table) {
        return include.stream().anyMatch(each -> RegexNames.covers(each, table));
    }

    private ConnectorRules rulesOf(List<String> column) {
        return rules.computeIfAbsent(column.subList(0, 2), table -> new ConnectorRules());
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
