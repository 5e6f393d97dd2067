package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One generated family of tables in a schema of its own, and the application's script for it.
 *
 * @param name is part of the schema's name, which is how a message of Relay's is traced to its case
 * @param tables every name that a mirrored table has at some time; the first is the main table's
 */
record Case(long seed, String name, String schema, List<String> tables, Options options, List<Step> steps) {
    static final String LOOKUP = "lookup";
    static final String ENRICHMENT = "_ref";

    /** The kinds of pipeline. Each log has its own, and the other cases of a round share one for each kind. */
    enum Route {
        LOG,
        PLAIN,
        FILTERED,
        ENRICHED,
        SHARED_TOPIC
    }

    /** {@code SLOW} has a condition that makes Relay's read last several seconds, as that of a large table would. */
    enum Backfill {
        NONE,
        QUICK,
        SLOW
    }

    enum Enrichment {
        NONE,
        TO_ONE,
        TO_MANY,
        MISSING_DELETE
    }

    /** How Relay is set up for the case. An empty {@code id} leaves a log's to Relay. */
    record Options(
            Route route,
            boolean compacted,
            Enrichment enrichment,
            Backfill backfill,
            List<String> id,
            Masking masking) {}

    boolean isLog() {
        return options.route == Route.LOG;
    }

    String table() {
        return Names.quote(schema, tables.get(0));
    }

    /** The member that its enrichment adds to a record. */
    String enrichment() {
        return name + ENRICHMENT;
    }

    boolean isNamedIn(String message) {
        return Pattern.compile(name + "(?![0-9v])").matcher(message).find();
    }

    /** The steps and columns that can be left out. The first step makes the tables, and stays. */
    List<Integer> parts() {
        return Stream.concat(
                        steps.stream().skip(1).map(Step::part), steps.stream().flatMap(step -> step.columns().stream()))
                .distinct()
                .toList();
    }

    Case without(Set<Integer> parts) {
        List<Step> rest = steps.stream()
                .filter(step -> !parts.contains(step.part()))
                .map(step -> step.without(parts))
                .toList();
        return new Case(seed, name, schema, tables, options, rest);
    }

    String script() {
        Map<String, Object> rules = options.masking.settings();
        return (rules.isEmpty()
                        ? ""
                        : "-- the rules for its tables: " + rules.toString().replace('\n', ' ') + "\n")
                + Stream.of(Phase.values())
                        .filter(phase -> !in(phase).isEmpty())
                        .map(phase -> in(phase).stream()
                                .flatMap(step -> step.statements().stream())
                                .collect(joining(";\n", "-- " + phase.description + "\n", ";\n")))
                        .collect(joining());
    }

    List<Step> in(Phase phase) {
        return steps.stream().filter(step -> step.phase() == phase).toList();
    }
}
