package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.relay.config.Mask;
import dev.relay.config.MaskKey;
import dev.relay.config.Spelling;
import dev.relay.config.TableRules;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.tables.Rules.Treatment;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what the names in the file's rules mean for one schema of a table. A name that hides a column covers every
 * column that it could mean. One that lets a column through, or that a condition reads, means exactly one.
 *
 * @param lineage the table's history, and those of earlier tables of its name
 * @param positions the positions of its columns
 */
record RuleReader(
        List<TableRules> rules, NameHistory history, List<NameHistory> lineage, Map<String, Integer> positions) {
    Rules read(List<String> key, @Nullable MaskKey maskKey) {
        Map<String, Treatment> hidden = new TreeMap<>();
        BinaryOperator<Treatment> stricter = BinaryOperator.maxBy(Comparator.naturalOrder());
        for (TableRules rule : rules) {
            Set<String> listed = rule.columns().stream()
                    .flatMap(name -> meant(name).stream())
                    .collect(toSet());
            Set<String> excluded = rule.excludeColumns().stream()
                    .flatMap(name -> aliases(name).stream())
                    .collect(toSet());
            positions.keySet().stream()
                    .filter(column ->
                            excluded.contains(column) || !(rule.columns().isEmpty() || listed.contains(column)))
                    .forEach(column -> hidden.put(column, Treatment.EXCLUDE));
            rule.mask()
                    .forEach((name, mask) -> aliases(name).stream()
                            .filter(positions::containsKey)
                            .forEach(column -> hidden.merge(
                                    column, mask == Mask.HASH ? Treatment.HASH : Treatment.REDACT, stricter)));
        }
        String fingerprint = maskKey != null && hidden.containsValue(Treatment.HASH) ? maskKey.definition() : null;
        return new Rules(hidden, condition(), fingerprint, mistake(key, hidden).orElse(null));
    }

    private @Nullable RowExpression condition() {
        String all = rules.stream()
                .flatMap(rule -> Stream.ofNullable(rule.where()))
                .map(Sql::enclose)
                .collect(joining(" and "));
        if (all.isEmpty()) {
            return null;
        }
        Map<String, String> names = new HashMap<>();
        lineage.stream()
                .flatMap(known -> known.schemas().stream())
                .flatMap(columns -> columns.keySet().stream())
                .distinct()
                .forEach(name -> meant(name).ifPresent(column -> names.put(name, column)));
        return RowExpression.of("(" + all + ") is true", history.ruledAs(), names);
    }

    private Optional<String> mistake(List<String> key, Map<String, Treatment> hidden) {
        Stream<String> unknown = rules.stream()
                .filter(rule -> !rule.name().contains("*"))
                .flatMap(TableRules::namedColumns)
                .filter(name -> aliases(name).isEmpty())
                .map(name -> "its rules name the column \"" + name + "\", which it does not have. "
                        + Spelling.hint(name, positions.keySet()) + " Correct the file and run relay setup");
        Stream<String> lostKey = key.stream()
                .filter(column -> hidden.containsKey(column) && hidden.get(column) != Treatment.HASH)
                .map(column ->
                        "its rules exclude or redact \"" + column + "\", which is in its key, and sinks need that"
                                + " to tell rows apart. Send the column, or hide it with mask: {" + column
                                + ": hash}, and run relay setup");
        Stream<String> empty = !positions.isEmpty()
                        && positions.keySet().stream().allMatch(column -> hidden.get(column) == Treatment.EXCLUDE)
                ? Stream.of(
                        "its rules leave no column. Put it in the source's exclude, or correct them, and run relay setup")
                : Stream.of();
        return Stream.of(unknown, lostKey, empty).flatMap(found -> found).findFirst();
    }

    /** Empty if no column has ever had the name, as it is written or as SQL reads it. */
    Set<String> aliases(String name) {
        Set<String> exact = aliasesOf(name);
        return exact.isEmpty() ? aliasesOf(TableName.unquote(name)) : exact;
    }

    private Set<String> aliasesOf(String name) {
        return lineage.stream().flatMap(known -> known.aliases(name).stream()).collect(toSet());
    }

    /** The present name of the one column that the rules mean. */
    Optional<String> meant(String written) {
        String name = aliasesOf(written).isEmpty() ? TableName.unquote(written) : written;
        Integer position = history.meanings().get(name);
        if (position != null) {
            return positions.keySet().stream()
                    .filter(column -> position.equals(positions.get(column)))
                    .findAny()
                    .or(() -> Optional.of(name).filter(positions::containsKey));
        }
        // The table has taken the place of another, as after a restore, in which the column had been renamed.
        List<String> renamed =
                aliasesOf(name).stream().filter(positions::containsKey).toList();
        return renamed.size() == 1 ? Optional.of(renamed.get(0)) : Optional.empty();
    }
}
